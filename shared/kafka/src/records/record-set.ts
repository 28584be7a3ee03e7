import type { Fault, Position, RecordBatch } from '@viewgate/core';
import { kafkaFault } from '../faults.ts';
import { StoredBatch } from './batch.ts';
import { endOfIntact } from './checksums.ts';
import { AT, CONTROL, int32At, int64At, MAGIC, sizeAt, TRANSACTIONAL } from './layout.ts';

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

export interface RecordSet {
  readonly batches: StoredBatch[];
  readonly nextOffset: number;
  /** Why reading stopped at `nextOffset`, if a bad batch is there. */
  readonly fault?: Fault;
}

const DEFAULT_MAX_DECOMPRESSED_BYTES = 256 * 2 ** 20;
const ABORT_MARKER = 0;

/** The committed batches in one partition's part of a Fetch response. The broker may have cut the last one short. */
export function readRecordSet(
  from: Position,
  bytes: Buffer,
  aborted: readonly AbortedTransaction[],
  maxDecompressedBytes: number = DEFAULT_MAX_DECOMPRESSED_BYTES,
): RecordSet {
  const { topic, partition } = from;
  const batches: StoredBatch[] = [];
  const abortsAhead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();
  let intactEnd = 0;
  let nextOffset = from.offset;

  for (let start = 0, size = 0; start + AT.magic < bytes.length; start += size) {
    size = sizeAt(bytes, start);
    const magic = bytes[start + AT.magic]!;
    if (magic < MAGIC) return { batches, nextOffset, fault: oldFormat({ ...from, offset: nextOffset }, magic) };
    if (magic === MAGIC && start + size > bytes.length) break;
    if (start === intactEnd) intactEnd = endOfIntact(bytes, start);
    if (start === intactEnd) return { batches, nextOffset, fault: corrupt({ ...from, offset: nextOffset }) };

    // Compaction keeps the last offset delta, even of a batch that it has emptied.
    const baseOffset = int64At(bytes, start + AT.baseOffset);
    const endOffset = baseOffset + int32At(bytes, start + AT.lastOffsetDelta) + 1;
    const attributes = bytes[start + AT.attributes + 1]!;
    let wanted = endOffset > nextOffset && int32At(bytes, start + AT.recordCount) !== 0;
    if ((attributes & (TRANSACTIONAL | CONTROL)) !== 0) {
      while (abortsAhead.length > 0 && abortsAhead.at(-1)!.firstOffset < endOffset) {
        aborting.add(abortsAhead.pop()!.producerId);
      }
      const producerId = bytes.readBigInt64BE(start + AT.producerId);
      if ((attributes & CONTROL) !== 0) {
        wanted = false;
        const marker = new StoredBatch(topic, partition, baseOffset, endOffset, bytes, start, size, 2 ** 20);
        if (aborting.has(producerId) && isAbortMarker(marker)) aborting.delete(producerId);
      } else if (aborting.has(producerId)) wanted = false;
    }
    if (wanted) {
      const firstOffset = Math.max(baseOffset, nextOffset);
      batches.push(new StoredBatch(topic, partition, firstOffset, endOffset, bytes, start, size, maxDecompressedBytes));
    }
    nextOffset = Math.max(nextOffset, endOffset);
  }
  return { batches, nextOffset };
}

/** Copies the batches out of their response if most of it is waste: aborted data, cut batches, idle partitions. */
export function releaseUnused(sets: readonly (readonly StoredBatch[])[]): void {
  let used = 0;
  const allocations = new Set<ArrayBufferLike>();
  for (const batch of sets.flat()) {
    used += batch.size;
    allocations.add(batch.allocation);
  }
  const pinned = [...allocations].reduce((sum, { byteLength }) => sum + byteLength, 0);
  if (pinned <= used * 1.5) return;
  const compact = Buffer.allocUnsafeSlow(used);
  let at = 0;
  for (const batches of sets) {
    for (const batch of batches) {
      batch.moveTo(compact, at);
      at += batch.size;
    }
  }
}

/** Makes a batch again from its `stored` bytes. It yields the records at or after `from.offset`. */
export function batchFromStored(from: Position, stored: Buffer, maxDecompressedBytes?: number): RecordBatch {
  const [batch] = readRecordSet(from, stored, [], maxDecompressedBytes).batches;
  if (batch?.size === stored.length) return batch;
  throw kafkaFault('not-a-batch', `The bytes kept for ${place(from)} are not one intact record batch that reaches it`);
}

/** A marker's key is a version and a type, of two bytes each. */
function isAbortMarker(control: StoredBatch): boolean {
  const record = control.open();
  if ('unreadable' in record || !record.next() || record.keyEnd - record.keyStart < 4) return false;
  return record.bytes.readInt16BE(record.keyStart + 2) === ABORT_MARKER;
}

function corrupt(at: Position): Fault {
  return kafkaFault('corrupt-batch', `The record batch at ${place(at)} does not match its checksum`);
}

function oldFormat(at: Position, magic: number): Fault {
  const message = `The records at ${place(at)} are in message format v${magic}, from before Kafka 0.11; only v2 is read`;
  return kafkaFault('old-message-format', message);
}

function place({ topic, partition, offset }: Position): string {
  return `offset ${offset} of topic ${topic}, partition ${partition}`;
}
