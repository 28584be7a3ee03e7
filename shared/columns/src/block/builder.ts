import type { DecodedBlock, DecodingConfig, RecordCursor, RecordView, Rejection, TableShape } from '@viewgate/core';
import type { BlockBuilder } from '../api.ts';
import type { Item, ItemSink, MessageReader } from '../format.ts';
import { tooManyBadItems } from '../json/split.ts';
import type { Envelope } from '../mapping/envelope.ts';
import { Reshaper, type RowReader, type RowSink } from '../mapping/reshape.ts';
import { Router } from '../mapping/routes.ts';
import type { Origin } from '../mapping/sources.ts';
import { TableBuilder } from '../mapping/table.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import { NumberList } from '../storage/lists.ts';
import { countFields } from './counts.ts';
import { FinishedRows } from './rows.ts';
import { Runs } from './runs.ts';
import { EMPTY_EVENT, keyAsValue } from './tombstones.ts';

const REJECTION_SIZE = 160;
/** Adding up the columns takes a while, so between measurements the input's size stands in for the rows'. */
const MEASURE_EVERY = { rows: 128, bytes: 262_144 };

/** Fills one block after another with the same writers and buffers. */
export class Builder implements BlockBuilder, ItemSink, RowSink, Origin {
  clock = 0;
  rows = 0;
  record!: RecordView;
  recordNumber = 0;
  event: Item = EMPTY_EVENT;
  nextItem = 0;
  isTombstone = false;
  closed = false;
  readonly envelope: Envelope | undefined;
  private readonly tables: readonly TableBuilder[];
  private readonly mainTable: TableBuilder;
  private readonly spareBodies: readonly ByteBuffer[];
  private readonly router: Router<TableBuilder> | undefined;
  private readonly reshaper: Reshaper | undefined;
  private readonly runs: Runs | undefined;
  private readonly itemCounts: NumberList = new NumberList();
  private rejections: Rejection[] = [];
  private tombstones = 0;
  private dropped = 0;
  /** Of the current message. */
  private readonly droppedItems: number[] = [];
  private earlierRejections = 0;
  private earlierBytes = 0;
  private measuredBytes = 0;
  private measuredRows = 0;
  private unmeasuredBytes = 0;

  /** The first shape is the stream's own table. */
  constructor(
    private readonly config: DecodingConfig,
    shapes: readonly TableShape[],
    private readonly reader: MessageReader,
    private readonly onRelease: (builder: Builder) => void,
  ) {
    this.tables = shapes.map((shape) => new TableBuilder(shape, config, this));
    this.mainTable = this.tables[0]!;
    this.spareBodies = shapes.map(() => new ByteBuffer());
    const tableNamed = (name: string): TableBuilder => this.tables.find(({ shape }) => shape.name === name)!;
    this.router = config.routes.length > 0 ? new Router(config, tableNamed, this.mainTable) : undefined;
    this.reshaper = config.envelope || config.explode ? new Reshaper(config) : undefined;
    this.envelope = this.reshaper?.envelope;
    const keepsMessage = this.tables.some(({ slots }) => slots.some(({ mapping }) => mapping.kafka === 'value'));
    const isPlain = !this.reshaper && !keepsMessage;
    this.runs = isPlain ? new Runs(this.tables, this.router, reader, config.limits.message_size) : undefined;
  }

  get bytes(): number {
    return this.measuredBytes + this.unmeasuredBytes + this.rejections.length * REJECTION_SIZE;
  }

  get rejectionCount(): number {
    return this.rejections.length;
  }

  append(record: RecordView): boolean {
    // Storing a young object in an old one is slow, and the cursor is the same for a whole batch.
    if (this.record !== record) this.record = record;
    this.nextItem = 0;
    this.closed = false;
    this.isTombstone = record.valueStart < 0;
    this.earlierRejections = this.rejections.length;
    this.earlierBytes = this.measuredBytes;
    if (this.droppedItems.length > 0) this.droppedItems.length = 0;
    const size = record.valueEnd - record.valueStart;
    const limit = this.config.limits.message_size;
    if (this.router?.dropsRecord(record)) this.drop();
    else if (size > limit) this.rejectMessage(`The message has ${size} bytes, and limits.message_size is ${limit}.`);
    else if (!(this.isTombstone ? this.readTombstone(record) : this.reader.read(record, this))) return false;
    this.itemCounts.push(this.nextItem);
    this.recordNumber++;
    this.unmeasuredBytes += size;
    if (this.unmeasuredBytes > MEASURE_EVERY.bytes) this.measure();
    return true;
  }

  appendRun(cursor: RecordCursor, most: number): number {
    const { runs } = this;
    if (runs === undefined) return 0;
    if (this.record !== cursor) this.record = cursor;
    this.nextItem = 0;
    this.isTombstone = false;
    const count = runs.read(cursor, most, this.recordNumber);
    if (count === 0) return 0;
    this.itemCounts.pushCopies(1, count);
    this.recordNumber += count;
    this.rows += count - runs.dropped;
    this.dropped += runs.dropped;
    this.unmeasuredBytes += runs.bytes;
    if (this.rows - this.measuredRows >= MEASURE_EVERY.rows || this.unmeasuredBytes > MEASURE_EVERY.bytes)
      this.measure();
    return count;
  }

  add(event: Item): string | undefined {
    this.event = event;
    return this.reshaper === undefined ? this.addRow(event) : this.reshaper.add(event, this.isTombstone, this);
  }

  addRow(row: RowReader): string | undefined {
    const table = this.router === undefined ? this.mainTable : this.router.choose(row, this.record);
    if (typeof table === 'string') return table;
    if (table === undefined) {
      this.drop();
      return undefined;
    }
    table.begin();
    const malformed = row.read(table.root);
    if (malformed !== undefined) {
      table.rollBack();
      return malformed;
    }
    const failure = table.commit();
    if (failure !== undefined) this.reject(table.shape.name, failure.column, failure.message);
    else {
      this.nextItem++;
      if (++this.rows - this.measuredRows >= MEASURE_EVERY.rows) this.checkGrowth();
    }
    return undefined;
  }

  drop(): void {
    this.droppedItems.push(this.nextItem++);
    this.dropped++;
  }

  rejectItem(message: string): void {
    this.reject(undefined, undefined, message);
  }

  retract(firstItem: number): void {
    const { rejections, droppedItems } = this;
    this.rows = 0;
    for (const table of this.tables) {
      table.retract(this.recordNumber, firstItem);
      this.rows += table.count;
    }
    while (rejections.length > this.earlierRejections && rejections.at(-1)!.item! >= firstItem) rejections.pop();
    for (; droppedItems.length > 0 && droppedItems.at(-1)! >= firstItem; this.dropped--) droppedItems.pop();
    if (this.nextItem > firstItem) this.measure();
    this.nextItem = firstItem;
  }

  rejectMessage(message: string): void {
    if (this.closed) return;
    this.retract(0);
    this.rejections.push({ record: this.recordNumber, item: undefined, table: undefined, column: undefined, message });
    this.closed = true;
  }

  finish(): DecodedBlock {
    let released = false;
    this.measure();
    return {
      tables: this.tables.flatMap((table, i) => (table.count > 0 ? new FinishedRows(table, this.spareBodies[i]) : [])),
      rejections: this.rejections,
      counts: { tombstones: this.tombstones, dropped: this.dropped, ...countFields(this.tables) },
      itemsIn: (record) => this.itemCounts.values[record]!,
      release: () => {
        if (!released) this.reset();
        released = true;
      },
    };
  }

  private readTombstone(record: RecordView): boolean {
    const { tombstones, columns } = this.config;
    if (tombstones === 'dead_letter') this.rejectMessage('The message is a tombstone: it has no value.');
    else if (tombstones === 'delete') {
      if (record.keyStart < 0) this.rejectMessage('The tombstone has no key, so it names no row to delete.');
      else if (Object.values(columns).some(({ kafka }) => kafka === 'key')) this.add(EMPTY_EVENT);
      else if (!this.reader.read(keyAsValue(record), this)) return false;
    }
    this.tombstones++;
    return true;
  }

  private reject(table: string | undefined, column: string | undefined, message: string): void {
    const { rejections, earlierRejections } = this;
    const limit = this.config.limits.bad_items;
    rejections.push({ record: this.recordNumber, item: this.nextItem++, table, column, message });
    if (rejections.length - earlierRejections > limit) {
      this.rejectMessage(tooManyBadItems(limit, rejections[earlierRejections]!.message));
    }
  }

  private checkGrowth(): void {
    this.measure();
    const limit = this.config.limits.rows_size;
    if (this.nextItem >= MEASURE_EVERY.rows && this.measuredBytes - this.earlierBytes > limit) {
      this.rejectMessage(`The rows of the message take more than limits.rows_size, which is ${limit} bytes.`);
    }
  }

  private measure(): void {
    this.measuredBytes = this.tables.reduce((sum, table) => sum + table.settle(), 0);
    this.measuredRows = this.rows;
    this.unmeasuredBytes = 0;
  }

  private reset(): void {
    for (const table of this.tables) table.truncate(0);
    this.rejections = [];
    this.itemCounts.length = 0;
    this.rows = this.recordNumber = this.tombstones = this.dropped = 0;
    this.measure();
    this.onRelease(this);
  }
}
