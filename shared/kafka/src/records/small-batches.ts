import { writeInt64 } from '../protocol/wire.ts';
import { StoredBatch } from './batch.ts';
import { AT, SMALL_BATCH_BYTES } from './layout.ts';
import { Scratch } from './scratch.ts';
import { MAX_RECORD_OVERHEAD, writeRecordHead } from './writer.ts';

/** A batch that unpacks to more stays as it is, so that a fetch's memory is bounded by its size. */
const MOST_GROWTH = 4;
const JOINED_BYTES = 256 << 10;
/** Differences between these are exact. */
const FARTHEST_TIME = 2 ** 52;
/** A record takes seven bytes or more, and may gain a longer head. */
const ROOM_FOR_ONE = SMALL_BATCH_BYTES * MOST_GROWTH * Math.ceil(1 + MAX_RECORD_OVERHEAD / 7);

/**
 * A producer that does not linger sends each record as a batch. This gives the same records in fewer, uncompressed
 * batches. One that is unreadable is left alone, so the grouping never changes what becomes of a record.
 */
export function joinSmallBatches(batches: readonly StoredBatch[]): StoredBatch[] {
  const joined: StoredBatch[] = [];
  for (let from = 0; from < batches.length; ) {
    const isPair =
      batches[from]!.size <= SMALL_BATCH_BYTES && (batches[from + 1]?.size ?? Number.NaN) <= SMALL_BATCH_BYTES;
    const taken = isPair ? joinFrom(batches, from, joined) : 0;
    if (taken === 0) joined.push(batches[from]!);
    from += Math.max(taken, 1);
  }
  return joined;
}

/** Adds one batch to `joined` that stands for several from `from` on, and returns for how many. */
function joinFrom(batches: readonly StoredBatch[], from: number, joined: StoredBatch[]): number {
  const { topic, partition, firstOffset } = batches[from]!;
  const draft = new Draft(firstOffset);
  let to = from;
  while (to < batches.length && draft.length < JOINED_BYTES && draft.add(batches[to]!)) to++;
  if (to > from) {
    const { nextOffset } = batches[to - 1]!;
    joined.push(new StoredBatch(topic, partition, firstOffset, nextOffset, draft.finish(), 0, draft.length, 0));
  }
  return to - from;
}

class Draft {
  length: number = AT.records;
  private readonly scratch: Scratch = new Scratch(JOINED_BYTES + ROOM_FOR_ONE);
  private records = 0;
  private baseTimestamp = Number.NaN;

  constructor(private readonly baseOffset: number) {}

  /** Takes all of the batch's records, or none. */
  add(batch: StoredBatch): boolean {
    if (batch.size > SMALL_BATCH_BYTES || batch.nextOffset - this.baseOffset >= 2 ** 31) return false;
    const cursor = batch.openWithin(batch.size * MOST_GROWTH);
    if ('unreadable' in cursor) return false;
    const { scratch } = this;
    let { length, records } = this;
    for (; cursor.next(); records++) {
      const { timestamp, bytes, bodyStart, bodyEnd } = cursor;
      if (Math.abs(timestamp) >= FARTHEST_TIME) return false;
      if (records === 0) this.baseTimestamp = timestamp;
      const timeDelta = timestamp - this.baseTimestamp;
      length = writeRecordHead(scratch.bytes, length, timeDelta, cursor.offset - this.baseOffset, bodyEnd - bodyStart);
      length = scratch.copy(bytes, bodyStart, bodyEnd, length);
    }
    this.length = length;
    this.records = records;
    return true;
  }

  /** Its header has only what `StoredBatch.open` reads. */
  finish(): Buffer {
    const { bytes } = this.scratch;
    bytes.fill(0, 0, AT.records);
    writeInt64(bytes, this.baseOffset, AT.baseOffset);
    writeInt64(bytes, this.records > 0 ? this.baseTimestamp : 0, AT.baseTimestamp);
    bytes.writeInt32BE(this.records, AT.recordCount);
    return Buffer.from(bytes.subarray(0, this.length));
  }
}
