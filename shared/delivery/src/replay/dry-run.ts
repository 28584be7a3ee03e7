import { foresee } from '../foresee.ts';
import type { RecordMiss } from '../journal.ts';
import { decodeBatch } from './batch.ts';
import { withMend } from './prepare-letters.ts';
import { emptySummary, type ReplayContext, type ReplayOptions, type ReplaySummary, replayBatches } from './replay.ts';
import { layoutFor } from './row-letters.ts';

/** What `replay` would report. It takes no lock and writes nothing. */
export async function dryRun(
  context: ReplayContext,
  options: ReplayOptions & { onMisses?(misses: readonly RecordMiss[]): void },
): Promise<ReplaySummary> {
  const { pipeline } = context;
  const summary = emptySummary();
  for await (const { entry, letters } of replayBatches(
    context,
    { filter: options.filter, resend: options.resend },
    summary,
    false,
  )) {
    if (options.signal?.aborted) break;
    const layout = await layoutFor(pipeline, entry);
    const batch = { entry, letters: letters.map((letter) => withMend(letter, options.mends)) };
    const { parcel, decoded } = await decodeBatch('dry-run', batch, pipeline, layout);
    const misses = await foresee(pipeline, layout, parcel).finally(() => decoded.release());
    options.onMisses?.(misses);
    const failed = new Set(misses.flatMap(({ stage, record }) => (stage === 'view' ? [] : record)));
    summary.failed += failed.size;
    summary.replayed += letters.length - failed.size;
    summary.newLetters += new Set(
      misses.flatMap(({ stage, record, path }) => (stage === 'view' ? `${record} ${path}` : [])),
    ).size;
    options.onProgress?.(summary);
  }
  return summary;
}
