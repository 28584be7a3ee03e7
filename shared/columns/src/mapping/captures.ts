import { Cell, Turn } from '../types/cells.ts';
import { Problem } from '../types/column.ts';
import { StringColumn } from '../types/strings.ts';

/** Holds one field of the current event as a String column would, so that 42 and "42" are alike. */
export class Capture {
  readonly text: StringColumn = new StringColumn(new Problem()).makeNullable();
  readonly cell: Cell;
  private readonly turn: Turn = new Turn();

  constructor() {
    this.cell = new Cell(this.text, this.turn);
  }

  /** False if the field is missing or null. */
  get exists(): boolean {
    return this.text.length > 0 && !this.text.isNull(0);
  }

  clear(): void {
    this.turn.begin(0);
    this.text.truncate(0);
  }
}
