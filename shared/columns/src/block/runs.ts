import type { RecordCursor } from '@viewgate/core';
import type { MessageReader } from '../format.ts';
import type { RowReader } from '../mapping/reshape.ts';
import type { Router } from '../mapping/routes.ts';
import type { TableBuilder } from '../mapping/table.ts';
import { MOST_RUN_ROWS } from '../types/tokens.ts';
import type { Writer } from '../values/writer.ts';

/** Fewer would not repay a visit to every column. */
const FEWEST_RECORDS = 4;
const MOST_RUN_BYTES = 1 << 17;
const LONGEST_REST = 1024;

/**
 * Reads runs of the commonest records: those that hold one event, and give one row or are dropped by a route. It judges
 * nothing itself, and leaves any other record to be appended alone.
 */
export class Runs {
  /** The size of the messages in the last run. */
  bytes = 0;
  /** How many of its records the routes dropped. */
  dropped = 0;
  private length = MOST_RUN_ROWS;
  /** How many records to leave alone, after runs that took none. */
  private rest = 0;
  private nextRest = 0;
  private cursor!: RecordCursor;
  /** The cursor's record, for the router to look into. */
  private readonly event: RowReader = { read: (root) => (this.readPlain(this.cursor, root) ? undefined : 'unfit') };

  /** The first table is the stream's own. */
  constructor(
    private readonly tables: readonly TableBuilder[],
    private readonly router: Router<TableBuilder> | undefined,
    private readonly reader: MessageReader,
    private readonly largestMessage: number,
  ) {}

  /** As `BlockBuilder.appendRun`. */
  read(cursor: RecordCursor, most: number, firstRecord: number): number {
    if (cursor.batchSize < FEWEST_RECORDS || this.rest-- > 0) return 0;
    const mark = cursor.mark();
    let wanted = Math.min(most, this.length);
    this.length = Math.min(this.length * 2, MOST_RUN_ROWS);
    this.rest = 0;
    this.cursor = cursor;
    while (wanted > 0) {
      const read = this.readRecords(cursor, wanted);
      // One table's bad value takes back the rows of all, since the records after it are read again.
      const stops = this.tables.flatMap((table) => table.finishRun() ?? []);
      for (const table of this.tables) table.closeRun(stops.length === 0, firstRecord);
      if (stops.length === 0) return read;
      cursor.returnTo(mark);
      wanted = Math.min(...stops);
      // Shorter runs waste less if there are more bad values to come.
      this.length = Math.max(wanted, FEWEST_RECORDS);
      this.restAfter(wanted);
    }
    return 0;
  }

  /** Stops before a record that is seen to be unfit. The cursor is left on the last one that counts, or on the first. */
  private readRecords(cursor: RecordCursor, wanted: number): number {
    const { router } = this;
    const mainTable = this.tables[0]!;
    let bytes = 0;
    let last = cursor.mark();
    this.dropped = 0;
    for (let records = 0; ; ) {
      const table = router === undefined ? mainTable : this.route(router, cursor);
      if (table === undefined) this.dropped++;
      else if (typeof table === 'string' || !this.readRow(cursor, table, records)) {
        cursor.returnTo(last);
        this.restAfter(records);
        return records;
      }
      last = cursor.mark();
      bytes += cursor.valueEnd - cursor.valueStart;
      this.bytes = bytes;
      if (++records === wanted || bytes > MOST_RUN_BYTES || !cursor.next()) {
        if (records >= FEWEST_RECORDS) this.nextRest = 0;
        return records;
      }
    }
  }

  /** As `Router.choose`, so a string means that the record is unfit. */
  private route(router: Router<TableBuilder>, cursor: RecordCursor): TableBuilder | undefined | string {
    return router.dropsRecord(cursor) ? undefined : router.choose(this.event, cursor);
  }

  private readRow(cursor: RecordCursor, table: TableBuilder, record: number): boolean {
    table.beginInRun(cursor.bytes, record);
    return table.commitInRun(this.readPlain(cursor, table.root));
  }

  private readPlain(cursor: RecordCursor, root: Writer): boolean {
    const { valueStart, valueEnd } = cursor;
    return valueStart >= 0 && valueEnd - valueStart <= this.largestMessage && this.reader.readPlain(cursor, root);
  }

  /** The record that spoiled a run comes next. Where most do, runs are tried ever more rarely. */
  private restAfter(records: number): void {
    this.nextRest = records < FEWEST_RECORDS ? Math.min(this.nextRest * 2 + 1, LONGEST_REST) : 0;
    this.rest = (records > 0 ? 1 : 0) + (this.nextRest >> 2);
  }
}
