import type { Journal, Progress, RecordMiss } from '../journal.ts';

/** Runs one piece of work at a time. */
export type Turns = (work: () => Promise<void>) => Promise<void>;

export function takingTurns(): Turns {
  let last: Promise<void> = Promise.resolve();
  return (work) => {
    last = last.catch(() => undefined).then(work);
    return last;
  };
}

/**
 * One shard's part of a block's journal: the entries that start with its prefix. Shards are written at the same time, so
 * each change waits its turn and is made to the progress as it then stands.
 */
export class ShardJournal implements Journal {
  constructor(
    private readonly whole: Journal,
    private readonly prefix: string,
    private readonly shard: string | undefined,
    private readonly inTurn: Turns,
  ) {}

  get progress(): Progress {
    const { prefix, whole } = this;
    const own = (key: string): string[] => (key.startsWith(prefix) ? [key.slice(prefix.length)] : []);
    const begun = Object.entries(whole.progress.begun).flatMap(([key, value]) => own(key).map((name) => [name, value]));
    return { ...whole.progress, begun: Object.fromEntries(begun), facts: whole.progress.facts.flatMap(own) };
  }

  save({ begun, facts }: Progress): Promise<void> {
    const { prefix, whole } = this;
    const isOthers = (key: string): boolean => !key.startsWith(prefix);
    return this.inTurn(() =>
      whole.save({
        ...whole.progress,
        begun: Object.fromEntries([
          ...Object.entries(whole.progress.begun).filter(([key]) => isOthers(key)),
          ...Object.entries(begun).map(([key, value]) => [prefix + key, value]),
        ]),
        facts: [...whole.progress.facts.filter(isOthers), ...facts.map((fact) => prefix + fact)],
      }),
    );
  }

  confirm(): Promise<void> {
    return this.whole.confirm();
  }

  recall(): Promise<RecordMiss[]> {
    return this.whole.recall();
  }

  write(misses: Iterable<RecordMiss>): Promise<void> {
    return this.inTurn(() => this.whole.write(this.marked(misses)));
  }

  withdraw(misses: readonly RecordMiss[]): Promise<void> {
    return this.inTurn(() => this.whole.withdraw([...this.marked(misses)]));
  }

  private *marked(misses: Iterable<RecordMiss>): Generator<RecordMiss> {
    for (const miss of misses) yield { ...miss, shard: this.shard };
  }
}
