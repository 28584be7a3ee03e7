import { writeInt64 } from '../protocol/wire.ts';
import { StoredBatch } from './batch.ts';
import { AT, CODEC, SMALL_BATCH_BYTES } from './layout.ts';
import { scratch } from './scratch.ts';
import { MAX_RECORD_OVERHEAD, writeRecordHead } from './writer.ts';

/** A batch that unpacks to more stays as it is, so that a fetch's memory is bounded by its size. */
const MOST_GROWTH = 2;
/** Each such batch is unpacked in vain, and a producer's next ones tend to be like it. */
const MOST_REFUSALS = 4;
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
  for (let from = 0, refusals = 0; from < batches.length; ) {
    const isTried = refusals < MOST_REFUSALS && isWorthJoining(batches[from]) && isWorthJoining(batches[from + 1]);
    const taken = isTried ? joinFrom(batches, from, joined) : 0;
    if (taken === 0) joined.push(batches[from]!);
    if (taken === 0 && isTried) refusals++;
    from += Math.max(taken, 1);
  }
  return joined;
}

/** Starting gzip or zstd costs more than joining saves, and a whole fetch of them would keep the thread too long. */
function isWorthJoining(batch: StoredBatch | undefined): boolean {
  if (batch === undefined || batch.size > SMALL_BATCH_BYTES) return false;
  const { codec } = batch;
  return codec !== CODEC.gzip && codec !== CODEC.zstd;
}

/** Adds one batch to `joined` that stands for several from `from` on, and returns for how many. */
function joinFrom(batches: readonly StoredBatch[], from: number, joined: StoredBatch[]): number {
  const { topic, partition, firstOffset } = batches[from]!;
  let to = from;
  draft.begin(firstOffset);
  while (draft.length < JOINED_BYTES && isWorthJoining(batches[to]) && draft.add(batches[to]!)) to++;
  const bytes = draft.end();
  if (to > from) {
    const { nextOffset } = batches[to - 1]!;
    joined.push(new StoredBatch(topic, partition, firstOffset, nextOffset, Buffer.from(bytes), 0, bytes.length, 0));
  }
  return to - from;
}

/** A batch that grows in the scratch. */
class Draft {
  length = 0;
  private records = 0;
  private baseOffset = Number.NaN;
  private baseTimestamp = Number.NaN;

  begin(baseOffset: number): void {
    scratch.begin(JOINED_BYTES + ROOM_FOR_ONE);
    this.length = AT.records;
    this.records = this.baseTimestamp = 0;
    this.baseOffset = baseOffset;
  }

  /** Takes all of the batch's records, or none. */
  add(batch: StoredBatch): boolean {
    if (batch.nextOffset - this.baseOffset >= 2 ** 31) return false;
    const cursor = batch.openWithin(batch.size * MOST_GROWTH);
    if ('unreadable' in cursor) return false;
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
  end(): Buffer {
    const bytes = scratch.end(this.length).fill(0, 0, AT.records);
    writeInt64(bytes, this.baseOffset, AT.baseOffset);
    writeInt64(bytes, this.baseTimestamp, AT.baseTimestamp);
    bytes.writeInt32BE(this.records, AT.recordCount);
    return bytes;
  }
}

const draft = new Draft();
