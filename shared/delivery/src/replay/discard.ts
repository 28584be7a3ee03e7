import type { Config, StreamConfig } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';
import { type LetterFilter, type LetterStore, Notes } from '@viewgate/letters';
import { withLetterLock } from './lock.ts';
import { readOpenReplay } from './replay.ts';
import { settledLetters } from './settled-letters.ts';

export interface DiscardSummary {
  discarded: number;
  /** Left alone because a block or an interrupted replay still depends on them. */
  unsettled: number;
}

export function discard(
  context: {
    readonly kafka: KafkaClient;
    readonly store: LetterStore;
    readonly config: Config;
    readonly stream: StreamConfig;
  },
  filter: LetterFilter,
  { signal, onProgress }: { readonly signal?: AbortSignal; onProgress?(summary: Readonly<DiscardSummary>): void } = {},
): Promise<DiscardSummary> {
  const { kafka, store, config, stream } = context;
  return withLetterLock(kafka, config, stream, async (lock) => {
    const summary: DiscardSummary = { discarded: 0, unsettled: 0 };
    const open = await readOpenReplay(new Notes(store.topic), stream.group);
    const replaying = new Set(open?.ids);
    for await (const page of settledLetters(context, filter, () => summary.unsettled++)) {
      if (signal?.aborted) break;
      const free = page.filter(({ id, block }) => !replaying.has(id) && block !== open?.block);
      if (free.length > 0) await lock.confirm();
      await store.close(free, 'discarded');
      summary.discarded += free.length;
      summary.unsettled += page.length - free.length;
      onProgress?.(summary);
    }
    return summary;
  });
}
