import type { ArrayColumn } from '../types/array.ts';
import { Cell, Turn } from '../types/cells.ts';
import type { Problem } from '../types/column.ts';
import { Fields } from '../values/fields.ts';
import { DISCARD, type Elements, type Members, Writer } from '../values/writer.ts';

/** A writer that wants an object. */
export abstract class ObjectWriter extends Writer {
  /** Is called for any other value but null. */
  protected abstract readonly other: () => void;

  bool(): void {
    this.other();
  }

  numberText(): void {
    this.other();
  }

  text(): void {
    this.other();
  }

  beginArray(): Elements {
    this.other();
    return DISCARD;
  }
}

export interface SpreadColumn {
  readonly array: ArrayColumn;
  readonly cell: Cell;
  readonly problem: Problem;
}

/** Fills columns of arrays side by side from one array of objects, as a flattened Nested needs. */
export class Spread extends ObjectWriter implements Elements {
  readonly fields: Fields;
  protected readonly other: () => void = () => this.refuse();
  private readonly columns: readonly SpreadColumn[];
  private readonly cells: readonly Cell[];
  private readonly turn: Turn = new Turn();
  private size = 0;

  constructor(byName: ReadonlyMap<string, SpreadColumn>) {
    super();
    this.columns = [...byName.values()];
    this.cells = this.columns.map(({ array }) => new Cell(array.elements, this.turn));
    this.fields = new Fields(new Map([...byName.keys()].map((name, i) => [name, this.cells[i]!])), () => this.null());
  }

  refuse(): void {
    this.columns[0]!.problem.note('it is not an array of objects');
  }

  open(): Elements {
    this.size = 0;
    for (const [i, { array, cell }] of this.columns.entries()) {
      cell.begin(true);
      this.cells[i]!.lead = array.elements.length;
    }
    return this;
  }

  element(): Writer {
    this.turn.begin(this.size++);
    for (const { array } of this.columns) array.element();
    return this;
  }

  endArray(): void {
    for (const { array } of this.columns) array.endArray();
  }

  beginObject(): Members {
    return this.fields;
  }

  null(): void {
    for (const cell of this.cells) if (!cell.given) cell.column.fill();
  }
}
