import { copyRecord, type KafkaRecord } from '@viewgate/core';
import { partitionsOf, readTopics, type StreamContext } from '@viewgate/gateway';
import { readRange } from '@viewgate/kafka';

/** Transaction markers take offsets too, so a little more than is wanted is read. */
const SPARE_OFFSETS = 20;

export async function latestRecords(context: StreamContext, limit: number): Promise<KafkaRecord[]> {
  const { kafka, stream } = context;
  const ends = await kafka.listOffsets(partitionsOf(await readTopics(context)), 'latest');
  const ranges = ends.map((end) => ({
    ...end,
    offset: Math.max(0, end.offset - limit - SPARE_OFFSETS),
    end: end.offset,
  }));
  let records: KafkaRecord[] = [];
  for await (const batch of readRange(kafka, ranges, { maxDecompressedBytes: stream.limits.decompressed_size })) {
    const cursor = batch.open();
    if ('unreadable' in cursor) continue;
    while (cursor.next()) records.push(copyRecord(cursor));
    records = records.sort((a, b) => a.timestamp - b.timestamp).slice(-limit);
  }
  return records;
}
