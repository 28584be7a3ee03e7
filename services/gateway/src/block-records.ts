import { copyRecord, type KafkaRecord, type Position, partitionKey, type RecordCursor } from '@viewgate/core';
import { type Block, FIRST_UNREADABLE, type Segment, SPARE_BYTES } from './block.ts';

/** Stands on the segment's first record. */
function reopen({ batch, firstOffset }: Segment, spare?: Buffer): RecordCursor {
  const cursor = batch.open(spare) as RecordCursor;
  while (cursor.next() && cursor.offset < firstOffset);
  return cursor;
}

/** Gives back a block's records by number, in ascending order, decompressing each batch at most once. */
export function recordReader(block: Block): (record: number) => KafkaRecord {
  const spare = Buffer.allocUnsafeSlow(SPARE_BYTES);
  let index = 0;
  let open: { readonly cursor: RecordCursor; record: number } | undefined;
  return (record) => {
    const kept = block.rejected.get(record);
    if (kept) return kept;
    const batch = block.unreadable[record - FIRST_UNREADABLE]?.batch;
    if (batch) {
      const { topic, partition, firstOffset, stored } = batch;
      return { topic, partition, offset: firstOffset, timestamp: block.time, key: null, value: stored, headers: [] };
    }
    while ((block.segments[index + 1]?.firstRecord ?? Number.POSITIVE_INFINITY) <= record)
      [index, open] = [index + 1, undefined];
    const segment = block.segments[index] as Segment;
    open ??= { cursor: reopen(segment, spare), record: segment.firstRecord };
    for (; open.record < record; open.record++) open.cursor.next();
    return copyRecord(open.cursor);
  };
}

/** Finds the number that the record at a position has in this block. */
export function recordNumbers(block: Block): (position: Position) => number | undefined {
  const byPartition = new Map<string, Map<number, number>>();
  const add = (key: string, offset: number, record: number): void => {
    byPartition.set(key, (byPartition.get(key) ?? new Map()).set(offset, record));
  };
  for (const segment of block.segments) {
    const key = partitionKey(segment.batch);
    const cursor = reopen(segment);
    for (let at = 0; at < segment.count; at++, cursor.next()) add(key, cursor.offset, segment.firstRecord + at);
  }
  for (const [at, { batch }] of block.unreadable.entries())
    add(partitionKey(batch), batch.firstOffset, FIRST_UNREADABLE + at);
  return (position) => byPartition.get(partitionKey(position))?.get(position.offset);
}
