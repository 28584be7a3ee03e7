import { crc32c } from '@node-rs/crc32';
import type { Outgoing } from '../api.ts';
import { writeInt64 } from '../protocol/wire.ts';
import { compressLz4, compressLz4Aside } from './codecs/lz4.ts';
import { AT, CODEC, MAGIC } from './layout.ts';
import { scratch } from './scratch.ts';

export interface ProducerIdentity {
  readonly id: bigint;
  readonly epoch: number;
}

interface Draft {
  readonly records: Buffer;
  readonly count: number;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
}

/** Below this, the call to the compressor costs more than the bytes that it saves. */
const MIN_COMPRESSED_BYTES = 512;
/** Below this, compressing takes less than handing the work over does. */
const MIN_ASIDE_BYTES = 64 << 10;
/** Length, attributes, timestamp, offset, and the lengths of key, value and headers, each at its longest. */
export const MAX_RECORD_OVERHEAD = 5 + 1 + 10 + 5 + 5 + 5 + 5;
const BLANK_HEADER = Buffer.alloc(AT.records);

/** No record made from this message is larger. */
export function maxRecordSize(message: Outgoing): number {
  const { key, headers } = message;
  let size = MAX_RECORD_OVERHEAD + (key?.length ?? 0) + Math.max(valueSize(message), 0);
  for (const header of headers) size += 10 + header.key.length + (header.value?.length ?? 0);
  return size;
}

/** One batch of one or more messages, in lz4 if that makes it smaller. It must be stamped before it is sent. */
export function writeBatch(messages: readonly Outgoing[]): Buffer {
  return packed(writeRecords(messages));
}

/** The same batch. A large one is compressed on another thread, which leaves this one to the next requests. */
export async function writeBatchAside(messages: readonly Outgoing[]): Promise<Buffer> {
  const draft = writeRecords(messages);
  if (draft.records.length < MIN_ASIDE_BYTES) return packed(draft);
  const records = Buffer.from(draft.records);
  return batchOf({ ...draft, records }, await compressLz4Aside(records));
}

function packed(draft: Draft): Buffer {
  return batchOf(draft, draft.records.length < MIN_COMPRESSED_BYTES ? undefined : compressLz4(draft.records));
}

/** Its records lie in the scratch. */
function writeRecords(messages: readonly Outgoing[]): Draft {
  let room = 0;
  for (const message of messages) room += maxRecordSize(message);
  scratch.begin(room);
  const baseTimestamp = Math.floor(messages[0]!.timestamp);
  let maxTimestamp = baseTimestamp;
  let length = 0;
  for (let index = 0; index < messages.length; index++) {
    const timestamp = Math.floor(messages[index]!.timestamp);
    if (timestamp > maxTimestamp) maxTimestamp = timestamp;
    length = writeRecord(length, messages[index]!, timestamp - baseTimestamp, index);
  }
  return { records: scratch.end(length), count: messages.length, baseTimestamp, maxTimestamp };
}

function batchOf({ records, count, baseTimestamp, maxTimestamp }: Draft, frame: Buffer[] | undefined): Buffer {
  const compressed = frame !== undefined && frame.reduce((sum, piece) => sum + piece.length, 0) < records.length;
  const batch = Buffer.concat([BLANK_HEADER, ...(compressed ? frame : [records])]);
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeInt32BE(-1, AT.leaderEpoch);
  batch[AT.magic] = MAGIC;
  batch.writeInt16BE(compressed ? CODEC.lz4 : CODEC.none, AT.attributes);
  batch.writeInt32BE(count - 1, AT.lastOffsetDelta);
  writeInt64(batch, baseTimestamp, AT.baseTimestamp);
  writeInt64(batch, maxTimestamp, AT.maxTimestamp);
  batch.writeInt32BE(count, AT.recordCount);
  return batch;
}

/** Sets what the broker knows a repeat by, and the checksum. */
export function stampBatch(batch: Buffer, { id, epoch }: ProducerIdentity, sequence: number): void {
  batch.writeBigInt64BE(id, AT.producerId);
  batch.writeInt16BE(epoch, AT.producerEpoch);
  batch.writeInt32BE(sequence, AT.baseSequence);
  batch.writeUInt32BE(crc32c(batch.subarray(AT.attributes)), AT.checksum);
}

function writeRecord(start: number, message: Outgoing, timeDelta: number, offsetDelta: number): number {
  const { bytes: into } = scratch;
  const { key, value, valuePart, headers } = message;
  const size = valueSize(message);
  let bodySize = fieldSize(key) + varintSize(size) + Math.max(size, 0) + varintSize(headers.length);
  for (const header of headers) bodySize += fieldSize(header.key) + fieldSize(header.value);

  let at = writeRecordHead(into, start, timeDelta, offsetDelta, bodySize);
  at = writeField(into, at, key);
  at =
    value && valuePart
      ? scratch.copy(value, valuePart.start, valuePart.end, writeVarint(into, at, size))
      : writeField(into, at, value);
  at = writeVarint(into, at, headers.length);
  for (const header of headers) at = writeField(into, writeField(into, at, header.key), header.value);
  return at;
}

/** All that comes before a record's body, which is its key, value and headers. */
export function writeRecordHead(
  into: Buffer,
  start: number,
  timeDelta: number,
  offsetDelta: number,
  bodySize: number,
): number {
  const at = writeVarint(into, start, 1 + varintSize(timeDelta) + varintSize(offsetDelta) + bodySize);
  into[at] = 0; // attributes
  return writeVarint(into, writeVarint(into, at + 1, timeDelta), offsetDelta);
}

/** -1 for a tombstone. */
function valueSize({ value, valuePart }: Outgoing): number {
  return value === null ? -1 : valuePart ? valuePart.end - valuePart.start : value.length;
}

function fieldSize(field: Buffer | null): number {
  return field === null ? 1 : varintSize(field.length) + field.length;
}

function writeField(into: Buffer, start: number, field: Buffer | null): number {
  if (field === null) return writeVarint(into, start, -1);
  const at = writeVarint(into, start, field.length);
  into.set(field, at);
  return at + field.length;
}

// The first byte holds the sign and six bits. Dividing, not shifting, keeps differences of time past 2^31 exact.

function varintSize(value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let size = 1;
  for (let bound = 64; magnitude >= bound; bound *= 128) size++;
  return size;
}

function writeVarint(into: Buffer, start: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let at = start;
  let bits = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    into[at++] = bits | 0x80;
    bits = rest & 0x7f;
  }
  into[at] = bits;
  return at + 1;
}
