import { type Fault, partitionKey } from '@viewgate/core';
import { doubtfulResend, type OpenIntent, Origins } from '@viewgate/delivery';
import { readRange } from '@viewgate/kafka';
import { Block } from './block.ts';
import { Shipment } from './shipment.ts';
import type { Term } from './term.ts';

export function incompleteIntent({ block, parts }: OpenIntent): Fault {
  const reason = `only ${parts.length} of its ${parts[0]?.intent.partitions} partitions still carry it, as after a reset of one, or a commit that the broker refused for some`;
  return doubtfulResend(block, 'intent-incomplete', reason);
}

/** Fetches a sealed block's ranges again, and delivers it under the same token. */
export async function recover(term: Term, intent: OpenIntent): Promise<void> {
  term.context.report({ event: 'block-recovering', block: intent.block });
  const { block, progress } = await term.persist('deliver', async () => {
    if (!intent.progress) throw incompleteIntent(intent);
    return { block: await rebuild(term, intent), progress: intent.progress };
  });
  await new Shipment(term, block).finish(progress);
}

async function rebuild({ context, abandoned }: Term, { block: id, time, parts, progress }: OpenIntent): Promise<Block> {
  const { kafka, pipeline, stream } = context;
  const ranges = new Map(parts.map((part) => [partitionKey(part), { ...part, end: part.intent.end }]));
  const block = new Block((await pipeline.readLayout(abandoned)).decoder, stream.dedupe && new Origins(), id, time);
  try {
    const options = { maxDecompressedBytes: stream.limits.decompressed_size, signal: abandoned };
    for await (const batch of readRange(kafka, [...ranges.values()], options)) {
      await block.takeRange(batch, 0, ranges.get(partitionKey(batch))?.end ?? 0);
    }
    const found = new Map(block.ranges.map((range) => [partitionKey(range), range.records]));
    for (const [key, { offset, intent }] of ranges) {
      if ((found.get(key) ?? 0) === intent.records || progress?.forced) continue;
      const reason = `${key} had ${intent.records} records from offset ${offset} to ${intent.end - 1}, and retention or compaction has left ${found.get(key) ?? 0}, which is a gap`;
      throw doubtfulResend(id, 'sealed-records-gone', reason);
    }
    return block;
  } catch (error) {
    block.release();
    throw error;
  }
}
