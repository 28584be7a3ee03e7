import { namesOf } from '@viewgate/clickhouse';
import type { Miss } from '@viewgate/core';
import { readOnlyJournal } from '../deliver.ts';
import { diagnose } from '../isolate/diagnose.ts';
import type { Failures } from '../isolate/find-bad-rows.ts';
import type { RecordMiss } from '../journal.ts';
import { decodeMisses, type Parcel } from '../parcel.ts';
import type { Layout, Pipeline } from '../pipeline.ts';
import { TableDelivery } from '../table-delivery.ts';
import { decodeBatch } from './batch.ts';
import { withMend } from './prepare-letters.ts';
import { emptySummary, type ReplayContext, type ReplayOptions, type ReplaySummary, replayBatches } from './replay.ts';
import { layoutFor } from './row-letters.ts';

/** Every miss that delivering the parcel would give, one for each row, found by probes alone. */
export async function foresee(pipeline: Pipeline, layout: Layout, parcel: Parcel): Promise<RecordMiss[]> {
  const misses = [...decodeMisses(parcel.rejections)];
  for (const table of parcel.tables) {
    const { rows } = table;
    const delivery = new TableDelivery(
      { pipeline, layout, parcel, journal: readOnlyJournal(), isRepeat: false },
      table,
    );
    const add = (failures: Failures, stage: Miss['stage'], path: readonly string[]): void => {
      for (const [row, error] of failures) {
        misses.push({ record: rows.recordOf(row), items: [rows.itemOf(row)], stage, table: rows.table, path, error });
      }
    };
    try {
      const { refused, findings } = await diagnose(delivery, table.list, { findsIgnoredRows: !parcel.isReplay });
      add(refused, 'table', []);
      for (const { path, failures } of findings) {
        add(failures, delivery.policyAt(path) === 'reject_row' ? 'table' : 'view', namesOf(path));
      }
    } finally {
      await delivery.inlet.close();
    }
  }
  return misses;
}

/** What `replay` would report. It takes no lock and writes nothing. */
export async function dryRun(context: ReplayContext, options: ReplayOptions): Promise<ReplaySummary> {
  const { pipeline } = context;
  const summary = emptySummary();
  for await (const { entry, letters } of replayBatches(context, { filter: options.filter }, summary, false)) {
    if (options.signal?.aborted) break;
    const layout = await layoutFor(pipeline, entry);
    const batch = { entry, letters: letters.map((letter) => withMend(letter, options.mends)) };
    const { parcel, decoded } = await decodeBatch('dry-run', batch, pipeline, layout);
    const misses = await foresee(pipeline, layout, parcel).finally(() => decoded.release());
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
