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
      if (sound === read) {
        if (read >= FEWEST_ROWS) this.nextRest = 0;
        return read;
      }
      cursor.returnTo(mark);
      // The record that spoils the run is next, and shorter runs waste less if there are more like it.
      wanted = sound;
      this.rows = Math.max(sound, FEWEST_ROWS);
      this.rest = sound > 0 ? 1 : this.nextRest;
      if (sound < FEWEST_ROWS) this.nextRest = Math.min(this.nextRest * 2 + 1, LONGEST_REST);
    }
    return 0;
  }

  /** Leaves the cursor on the last record that it read, sound or not. */
  private readRows(cursor: RecordCursor, wanted: number): number {
    const { table, reader, largestMessage } = this;
    const { root } = table;
    const { valueStart: first } = cursor;
    for (let rows = 1; ; rows++) {
      const { valueStart, valueEnd } = cursor;
      table.beginInRun(rows - 1);
      const isRead = valueStart >= 0 && valueEnd - valueStart <= largestMessage && reader.readPlain(cursor, root);
      if (!table.commitInRun(isRead) || rows === wanted || valueEnd - first > MOST_RUN_BYTES || !cursor.next()) {
        this.bytes = valueEnd - first;
        return rows;
      }
    }
  }
}
