import type { RecordCursor } from '@viewgate/core';
import type { MessageReader } from '../format.ts';
import type { TableBuilder } from '../mapping/table.ts';
import { MOST_RUN_ROWS } from '../types/tokens.ts';

/** Fewer would not repay a visit to every column. */
const FEWEST_ROWS = 4;
const MOST_RUN_BYTES = 1 << 17;
const LONGEST_REST = 1024;

/**
 * Reads runs of the commonest records: those that hold one event and give one row. It judges nothing itself, and leaves
 * any other record to be appended alone.
 */
export class Runs {
  /** The size of the messages in the last run. */
  bytes = 0;
  private rows = MOST_RUN_ROWS;
  /** How many records to leave alone, after runs that took none. */
  private rest = 0;
  private nextRest = 0;

  constructor(
    private readonly table: TableBuilder,
    private readonly reader: MessageReader,
    private readonly largestMessage: number,
  ) {}

  /** As `BlockBuilder.appendRun`. */
  read(cursor: RecordCursor, most: number, firstRecord: number): number {
    if (cursor.batchSize < FEWEST_ROWS || this.rest-- > 0) return 0;
    const mark = cursor.mark();
    let wanted = Math.min(most, this.rows);
    this.rows = Math.min(this.rows * 2, MOST_RUN_ROWS);
    this.rest = 0;
    while (wanted > 0) {
      this.table.openRun(cursor.bytes);
      const read = this.readRows(cursor, wanted);
      const sound = this.table.closeRun(read, firstRecord);
      if (sound === undefined) return read;
      cursor.returnTo(mark);
      wanted = sound;
      // Shorter runs waste less if there are more bad values to come.
      this.rows = Math.max(sound, FEWEST_ROWS);
      this.restAfter(sound);
    }
    return 0;
  }

  /** Stops before a record that is seen to be unfit. The cursor is left on the last one that counts, or on the first. */
  private readRows(cursor: RecordCursor, wanted: number): number {
    const { table, reader, largestMessage } = this;
    const { root } = table;
    const { valueStart: first } = cursor;
    let last = cursor.mark();
    for (let rows = 0; ; ) {
      const { valueStart, valueEnd } = cursor;
      table.beginInRun(rows);
      const isRead = valueStart >= 0 && valueEnd - valueStart <= largestMessage && reader.readPlain(cursor, root);
      if (!table.commitInRun(isRead)) {
        cursor.returnTo(last);
        this.restAfter(rows);
        return rows;
      }
      last = cursor.mark();
      this.bytes = valueEnd - first;
      if (++rows === wanted || valueEnd - first > MOST_RUN_BYTES || !cursor.next()) {
        if (rows >= FEWEST_ROWS) this.nextRest = 0;
        return rows;
      }
    }
  }

  /** The record that spoiled a run comes next. Where most do, runs are tried ever more rarely. */
  private restAfter(rows: number): void {
    this.nextRest = rows < FEWEST_ROWS ? Math.min(this.nextRest * 2 + 1, LONGEST_REST) : 0;
    this.rest = (rows > 0 ? 1 : 0) + (this.nextRest >> 2);
  }
}
