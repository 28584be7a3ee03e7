import { type Position, partitionKey, type RecordBatch } from '@viewgate/core';
import type { KafkaClient } from './api.ts';

export interface OffsetRange extends Position {
  readonly end: number;
}

/** The batches that begin inside the ranges. Whatever retention has removed is passed over: count, if it matters. */
export async function* readRange(
  kafka: KafkaClient,
  ranges: readonly OffsetRange[],
  options: { readonly maxDecompressedBytes?: number; readonly signal?: AbortSignal } = {},
): AsyncGenerator<RecordBatch> {
  const left = new Map(ranges.filter(({ offset, end }) => offset < end).map((range) => [partitionKey(range), range]));
  if (left.size === 0) return;
  const fetcher = kafka.fetcher();
  try {
    while (left.size > 0) {
      options.signal?.throwIfAborted();
      for (const fetched of await fetcher.fetch([...left.values()], {
        ...options,
        maxWaitMs: 100,
        maxBytes: 4 << 20,
      })) {
        const range = left.get(partitionKey(fetched));
        if (!range) continue;
        let next: number;
        if (fetched.kind === 'records') {
          for (const batch of fetched.batches) if (batch.firstOffset < range.end) yield batch;
          next = fetched.nextOffset;
          if (next < range.end && next >= fetched.endOffset) {
            // A new leader shows an earlier end until its followers have reported. ListOffsets waits for them.
            const [latest] = await kafka.listOffsets([range], 'latest');
            if (!latest || latest.offset <= next) next = range.end;
          }
        } else {
          const [earliest] = await kafka.listOffsets([range], 'earliest');
          next = earliest && earliest.offset > range.offset ? earliest.offset : range.end;
        }
        if (next < range.end) left.set(partitionKey(range), { ...range, offset: next });
        else left.delete(partitionKey(range));
      }
    }
  } finally {
    await fetcher.close();
  }
}
