import type { LetterJson } from './format.ts';

/** The letters that one fix would probably clear. */
export interface Cause {
  count: number;
  first: string;
  last: string;
  readonly sample: LetterJson;
}

/** Groups letters by where they failed and by error code or column: never by message, which quotes each one's value. */
export class Causes {
  private readonly byKey = new Map<string, Cause>();

  add(letter: LetterJson): void {
    const { stream, stage, table, path, error, time } = letter;
    const key = [stream, stage, table, path, error.code, error.column].join('\0');
    const cause = this.byKey.get(key) ?? { count: 0, first: time, last: time, sample: letter };
    this.byKey.set(key, cause);
    cause.count++;
    if (time < cause.first) cause.first = time;
    if (time > cause.last) cause.last = time;
  }

  /** The largest first. */
  list(): Cause[] {
    return [...this.byKey.values()].sort((a, b) => b.count - a.count);
  }
}
