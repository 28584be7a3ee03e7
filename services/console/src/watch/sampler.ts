import { pause } from '@viewgate/core';
import type { StreamWatch } from './stream-watch.ts';

const ROUND_MS = 10_000;
/** With many streams a round takes longer, so that an idle process costs the same. */
const LEAST_GAP_MS = 2_000;

/** Keeps the plots' history, which must be there before anybody opens the page. */
export async function sampleUntil(watches: readonly StreamWatch[], closing: AbortSignal): Promise<void> {
  const gap = Math.max(LEAST_GAP_MS, ROUND_MS / watches.length);
  await pause(LEAST_GAP_MS, closing);
  for (let turn = 0; !closing.aborted; turn++) {
    watches[turn % watches.length]?.sample();
    await pause(gap, closing);
  }
}
