import type { Draft, Fate } from './draft.ts';

/** For the settings that no conversion takes. */
export type FateRule = readonly [keys: RegExp, fate: Fate, reason: string];

/** The settings of the sink that is replaced. Each ends in a note, so that none is dropped without a word. */
export class OldSettings {
  private readonly noted = new Set<string>();

  constructor(
    private readonly values: ReadonlyMap<string, string>,
    private readonly draft: Draft,
  ) {}

  peek(key: string): string | undefined {
    return this.values.get(key)?.trim() || undefined;
  }

  /** The last of `keys` that is set wins. `into` is where its value goes. */
  take(keys: string | readonly string[], into: string): string | undefined {
    const given = [keys].flat().filter((key) => this.peek(key) !== undefined);
    for (const key of given) this.note(key, 'converted', into);
    return given.map((key) => this.peek(key)).at(-1);
  }

  takeList(key: string, into: string): string[] {
    return (this.take(key, into) ?? '').split(',').flatMap((item) => item.trim() || []);
  }

  note(key: string, fate: Fate, text: string): void {
    this.noted.add(key);
    this.draft.note(fate, key, text);
  }

  noteTheRest(rules: readonly FateRule[]): void {
    for (const key of [...this.values.keys()].filter((key) => !this.noted.has(key))) {
      const [, fate, reason] = rules.find(([keys]) => keys.test(key)) ?? [];
      if (this.peek(key) === undefined) this.note(key, 'unneeded', 'it is empty');
      else this.note(key, fate ?? 'unconverted', reason ?? 'viewgate has no such setting');
    }
  }
}
