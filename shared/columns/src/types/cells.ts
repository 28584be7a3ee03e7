import type { Target } from '../values/fields.ts';
import { DISCARD, type Writer } from '../values/writer.ts';
import type { Column } from './column.ts';

/** Columns that each take one value a turn, in any order: those of a row, or of a tuple. */
export class Turn {
  number = 0;
  /** How many cells have been given a value. */
  given = 0;
  /** How long the columns were when the turn began. */
  position = 0;

  begin(position: number): void {
    this.number++;
    this.given = 0;
    this.position = position;
  }
}

export interface CellOwner {
  /** Fills the column up to that length, for the turns that left it out. */
  catchUp(length: number): void;
  /** The turn's value is about to be replaced. */
  forgetValue(): void;
}

/** One column's part in a turn. Of two values the later wins, unless only the earlier had the exact name. */
export class Cell implements Target {
  /** Added to the turn's position, for a column that is not as long as the others. */
  lead = 0;
  /** The turns before this position have been seen to. */
  covered = 0;
  private givenIn = 0;
  private exact = false;

  constructor(
    readonly column: Column,
    private readonly turn: Turn,
    private readonly owner?: CellOwner,
  ) {}

  get given(): boolean {
    return this.givenIn === this.turn.number;
  }

  begin(exact: boolean): Writer {
    const { turn } = this;
    if (this.givenIn === turn.number) return this.replace(exact);
    if (this.covered < turn.position) this.owner?.catchUp(turn.position);
    this.covered = turn.position + 1;
    this.givenIn = turn.number;
    this.exact = exact;
    turn.given++;
    return this.column;
  }

  private replace(exact: boolean): Writer {
    if (this.exact && !exact) return DISCARD;
    this.exact = exact;
    this.column.truncate(this.turn.position + this.lead);
    this.owner?.forgetValue();
    return this.column;
  }
}
