const MOST_NAMES = 100;
const LONGEST_NAME = 100;
const OTHER_NAMES = '(other)';

/** Producers choose field names, and a series lives as long as the process. So only the first names get their own. */
export class BoundedNames {
  private readonly byStream = new Map<string, Set<string>>();

  labelFor(stream: string, name: string): string {
    const known = this.byStream.get(stream) ?? new Set();
    this.byStream.set(stream, known);
    const label = name.slice(0, LONGEST_NAME).replace(/[\p{Cc}\p{Cs}]/gu, '\ufffd');
    if (known.size < MOST_NAMES) known.add(label);
    return known.has(label) ? label : OTHER_NAMES;
  }
}
