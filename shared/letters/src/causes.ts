import { shortHash } from '@viewgate/core';
import type { LetterJson } from './format.ts';

/** The letters that one fix would probably clear. */
export interface Cause {
  readonly id: string;
  count: number;
  first: string;
  last: string;
  readonly sample: LetterJson;
}

/** By where a letter failed and by error code or column: never by message, which quotes each one's value. */
export function causeOf({ stream, stage, table = '', path, error }: LetterJson): string {
  return shortHash([stream, stage, table, error.code ?? '', error.column ?? '', ...path], 12);
}

export class Causes {
  private readonly byId = new Map<string, Cause>();

  add(letter: LetterJson): Cause {
    const { time } = letter;
    const id = causeOf(letter);
    const cause = this.byId.get(id) ?? { id, count: 0, first: time, last: time, sample: letter };
    this.byId.set(id, cause);
    cause.count++;
    if (time < cause.first) cause.first = time;
    if (time > cause.last) cause.last = time;
    return cause;
  }

  /** Takes one letter out. The cause's times go on covering it. */
  remove(cause: Cause): void {
    if (--cause.count === 0) this.byId.delete(cause.id);
  }

  /** The largest first. */
  list(): Cause[] {
    return [...this.byId.values()].sort((a, b) => b.count - a.count);
  }
}
