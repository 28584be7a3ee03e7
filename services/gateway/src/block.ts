import type { BlockBuilder, Decoder } from '@viewgate/columns';
import {
  copyRecord,
  type DecodedBlock,
  type KafkaRecord,
  newBlockId,
  type Position,
  partitionKey,
  type RecordBatch,
  type RecordCursor,
  type Rejection,
} from '@viewgate/core';
import { Origins, type Parcel, parcelOf } from '@viewgate/delivery';
import { BatchStore } from './batch-store.ts';
import type { BlockRange } from './checkpoints.ts';

/** A batch that is being read, perhaps into more than one block. */
export interface Feed {
  readonly batch: RecordBatch;
  readonly cursor: ReturnType<RecordBatch['open']>;
  /** The cursor stands on a record that no block has taken yet. */
  hasRecord: boolean;
}

export interface Limits {
  readonly rows: number;
  readonly bytes: number;
  /** Records before this offset are passed over, and those from `end` on are left. */
  readonly start: number;
  readonly end: number;
}

/** A run of one batch's records in a block. */
export interface Segment {
  readonly batch: RecordBatch;
  readonly firstOffset: number;
  readonly end: number;
  readonly firstRecord: number;
  readonly count: number;
}

type GrowingRange = { -readonly [Key in keyof BlockRange]: BlockRange[Key] };

/** A batch that cannot be opened is one letter, numbered apart from the records that the decoder saw. */
export const FIRST_UNREADABLE = 2 ** 30;
/** About what a segment and its batch cost besides their bytes. */
const SEGMENT_OVERHEAD = 300;
/** A record's origin, and its entry for the ledger. */
const DEDUPE_OVERHEAD = 72;
/** About what each part of a record's copy costs besides its bytes. */
const PART_OVERHEAD = 150;
const MOST_REJECTED_BYTES = 4 << 20;
/** Stands for no limit, as a small integer. */
const MOST_ROWS = FIRST_UNREADABLE - 1;

/** Room to decompress the largest batch that producers make by default. */
export const SPARE_BYTES = 2 << 20;

export function openFeed(batch: RecordBatch, spare?: Buffer): Feed {
  return { batch, cursor: batch.open(spare), hasRecord: false };
}

/** Records from any partitions on their way into one insert. It keeps their batches, to decode again or to write letters. */
export class Block {
  readonly segments: Segment[] = [];
  readonly unreadable: { readonly batch: RecordBatch; readonly reason: string }[] = [];
  /** The first few records that need letters, by number, so that their batches need not be opened again. */
  readonly rejected = new Map<number, KafkaRecord>();
  /** How many the decoder has seen. */
  records = 0;
  private readonly rangesByKey = new Map<string, GrowingRange>();
  private lastRange?: GrowingRange;
  private readonly builder: BlockBuilder;
  private readonly batches = new BatchStore();
  private storedBytes = 0;
  private rejectedBytes = 0;
  private finished?: { readonly decoded: DecodedBlock; readonly parcel: Parcel };

  constructor(
    readonly decoder: Decoder,
    private readonly origins: Origins | undefined,
    readonly id: string = newBlockId(),
    readonly time: number = Date.now(),
  ) {
    this.builder = decoder.newBlock();
    this.builder.clock = time;
  }

  get ranges(): BlockRange[] {
    return [...this.rangesByKey.values()];
  }

  get partitions(): number {
    return this.rangesByKey.size;
  }

  get bytes(): number {
    return (
      this.storedBytes + this.rejectedBytes + this.builder.bytes + (this.origins ? this.records * DEDUPE_OVERHEAD : 0)
    );
  }

  isFull({ rows, bytes }: Limits): boolean {
    return this.records >= rows || this.builder.rows >= rows || (this.records > 0 && this.bytes >= bytes);
  }

  /** After `schema`, load the cursor's schema and call it again. */
  take(feed: Feed, limits: Limits): 'done' | 'full' | 'schema' {
    const { batch, cursor } = feed;
    if ('unreadable' in cursor) {
      this.unreadable.push({ batch, reason: cursor.unreadable });
      this.storedBytes += batch.size;
      this.cover(batch, batch.firstOffset, batch.nextOffset, 1);
      return 'done';
    }
    feed.hasRecord ||= cursor.next();
    while (feed.hasRecord && cursor.offset < limits.start) feed.hasRecord = cursor.next();
    const [firstOffset, firstRecord] = [cursor.offset, this.records];
    let outcome: 'done' | 'full' | 'schema' = 'done';
    while (outcome === 'done' && feed.hasRecord && cursor.offset < limits.end) {
      if (this.isFull(limits)) outcome = 'full';
      else if (this.takeRun(feed, cursor, limits)) continue;
      else if (!this.takeOne(cursor)) outcome = 'schema';
      else feed.hasRecord = cursor.next();
    }
    const count = this.records - firstRecord;
    if (count > 0) {
      const end = outcome === 'done' ? Math.min(batch.nextOffset, limits.end) : cursor.offset;
      this.segments.push({ batch: this.batches.keep(batch), firstOffset, end, firstRecord, count });
      this.storedBytes += SEGMENT_OVERHEAD + batch.size;
      this.cover(batch, firstOffset, end, count);
    }
    return outcome;
  }

  /** Takes all of a batch that lies in a range. */
  async takeRange(batch: RecordBatch, start: number, end: number): Promise<void> {
    const feed = openFeed(batch);
    const limits = { rows: Number.POSITIVE_INFINITY, bytes: Number.POSITIVE_INFINITY, start, end };
    while (this.take(feed, limits) === 'schema') await this.decoder.loadSchema(feed.cursor as RecordCursor);
  }

  /** Moves a partition's end past offsets that hold no record. */
  skipTo(position: Position): void {
    this.cover(position, position.offset, position.offset, 0);
  }

  /** The same block as another decoder reads it. */
  async decodedBy(decoder: Decoder): Promise<Block> {
    if (decoder === this.decoder) return this;
    const copy = new Block(decoder, this.origins && new Origins(), this.id, this.time);
    try {
      for (const { batch, firstOffset, end } of this.segments) await copy.takeRange(batch, firstOffset, end);
    } catch (error) {
      copy.release();
      throw error;
    }
    for (const entry of this.unreadable) copy.unreadable.push(entry);
    for (const [key, range] of this.rangesByKey) copy.rangesByKey.set(key, range);
    this.release();
    return copy;
  }

  finish(): { readonly decoded: DecodedBlock; readonly parcel: Parcel } {
    if (!this.finished) {
      const decoded = this.builder.finish();
      const rejections = this.unreadable.map(
        ({ reason }, index): Rejection => ({
          record: FIRST_UNREADABLE + index,
          item: undefined,
          table: undefined,
          column: undefined,
          message: reason,
        }),
      );
      this.finished = { decoded, parcel: { ...parcelOf(this.id, decoded, rejections), origins: this.origins } };
    }
    return this.finished;
  }

  release(): void {
    this.finish().decoded.release();
    this.batches.release();
  }

  /** False if the cursor's record must be taken alone. */
  private takeRun(feed: Feed, cursor: RecordCursor, limits: Limits): boolean {
    const { builder, origins } = this;
    // Offsets may have gaps, so a count cannot stop a run at an end inside its batch.
    if (limits.end < feed.batch.nextOffset) return false;
    const mark = cursor.mark();
    const count = builder.appendRun(cursor, Math.min(limits.rows, MOST_ROWS) - Math.max(this.records, builder.rows));
    if (count === 0) return false;
    if (origins) {
      cursor.returnTo(mark);
      origins.add(cursor);
      for (let left = count - 1; left > 0 && cursor.next(); left--) origins.add(cursor);
    }
    this.records += count;
    feed.hasRecord = cursor.next();
    return true;
  }

  /** False if a schema is lacking. */
  private takeOne(cursor: RecordCursor): boolean {
    const { builder } = this;
    const { rejectionCount } = builder;
    if (!builder.append(cursor)) return false;
    if (builder.rejectionCount > rejectionCount && this.rejectedBytes < MOST_REJECTED_BYTES) {
      const copy = copyRecord(cursor);
      this.rejected.set(this.records, copy);
      this.rejectedBytes += sizeOfCopy(copy);
    }
    this.origins?.add(cursor);
    this.records++;
    return true;
  }

  private cover({ topic, partition }: Position | RecordBatch, offset: number, end: number, records: number): void {
    let range = this.lastRange;
    // Where tiny batches could not be joined, building the key would show.
    if (range?.partition !== partition || range.topic !== topic) {
      const key = partitionKey({ topic, partition });
      range = this.rangesByKey.get(key) ?? { topic, partition, offset, end, records: 0 };
      this.rangesByKey.set(key, range);
      this.lastRange = range;
    }
    range.end = end;
    range.records += records;
  }
}

function sizeOfCopy({ key, value, headers }: KafkaRecord): number {
  let size = 2 * PART_OVERHEAD + (key?.length ?? 0) + (value?.length ?? 0);
  for (const header of headers) size += 2 * PART_OVERHEAD + header.key.length + (header.value?.length ?? 0);
  return size;
}
