import type { Trait } from './traits.ts';

const TRAITS_KEPT = 8;

/** What the last blocks taught about a stream's bad rows. It only saves work: every row is still probed. */
export class Suspicions {
  private readonly failing = new Map<string, string[][]>();
  private readonly traits = new Map<string, Trait[]>();

  /** The paths that failed on the table's last block. */
  failingBelow(table: string): readonly string[][] {
    return this.failing.get(table) ?? [];
  }

  setFailing(table: string, paths: string[][]): void {
    this.failing.set(table, paths);
  }

  /** The list itself, for the search to keep up to date, newest last. */
  traitsOf(table: string, path: readonly string[]): Trait[] {
    const key = JSON.stringify([table, path]);
    const traits = (this.traits.get(key) ?? []).slice(-TRAITS_KEPT);
    this.traits.set(key, traits);
    return traits;
  }
}
