import type { ByteBuffer } from '../storage/bytes.ts';
import { Cell, Turn } from '../types/cells.ts';
import { Problem } from '../types/column.ts';
import { StringColumn } from '../types/strings.ts';
import type { Target } from '../values/fields.ts';
import type { Writer } from '../values/writer.ts';
import type { Lane } from './lane.ts';

/** Holds one field of the current event as a String column would, so that 42 and "42" are alike. */
export class Capture implements Target {
  readonly text: StringColumn = new StringColumn(new Problem()).makeNullable();
  /** That of a column with the same field. In a run the value may go there alone, and only `spell` then finds it. */
  twin: Lane | undefined = undefined;
  private readonly cell: Cell;
  private readonly turn: Turn = new Turn();

  constructor() {
    this.cell = new Cell(this.text, this.turn);
  }

  /** False if the field is missing or null. */
  get exists(): boolean {
    return this.text.length > 0 && !this.text.isNull(0);
  }

  begin(exact: boolean): Writer {
    return this.cell.begin(exact);
  }

  clear(): void {
    this.turn.begin(0);
    if (this.text.length > 0) this.text.truncate(0);
  }

  /** Adds the value as a String column holds it. False if it is missing, null or empty. */
  spell(out: ByteBuffer): boolean {
    const token = this.twin === undefined || this.cell.given ? -1 : this.twin.currentToken;
    if (token >= 0) {
      const { tokens } = this.twin!.run;
      const start = tokens.words[token]!;
      const end = tokens.words[token + 1]!;
      if (end >= 0) {
        out.varint(end - start);
        out.copy(tokens.bytes, start, end);
        return end > start;
      }
      tokens.write(token, this.begin(true));
    }
    const { data } = this.text;
    if (!this.exists || data.length === 1) return false;
    out.copyFrom(data, 0, data.length);
    return true;
  }
}
