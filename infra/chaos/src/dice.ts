import { hash } from 'node:crypto';

/** Random numbers that follow from a seed. */
export class Dice {
  private throws = 0;

  constructor(private readonly seed: string) {}

  /** Dice whose numbers do not depend on when these are thrown next. */
  fork(): Dice {
    return new Dice(`${this.seed}/${this.throws++}`);
  }

  /** From `least` to `most`, both included. */
  between(least: number, most: number): number {
    return least + (hash('sha1', `${this.seed}:${this.throws++}`, 'buffer').readUInt32BE() % (most - least + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  pick<T>(choices: readonly T[]): T | undefined {
    return choices[this.between(0, Math.max(choices.length - 1, 0))];
  }
}
