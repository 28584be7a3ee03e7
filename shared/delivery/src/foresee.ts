import { namesOf, ViewRunner } from '@viewgate/clickhouse';
import { type DecodeCounts, type KafkaRecord, type Miss, viewRecord } from '@viewgate/core';
import { readOnlyJournal } from './deliver.ts';
import { insertSettings } from './insert-settings.ts';
import { diagnose } from './isolate/diagnose.ts';
import type { Failures } from './isolate/find-bad-rows.ts';
import type { RecordMiss } from './journal.ts';
import { decodeMisses, type Parcel, parcelOf } from './parcel.ts';
import { type Layout, Pipeline } from './pipeline.ts';
import { keepRows } from './row-lists.ts';
import { TableDelivery } from './table-delivery.ts';

/** Every miss that delivering the parcel would give, one for each row, found by probes alone. */
export async function foresee(pipeline: Pipeline, layout: Layout, parcel: Parcel): Promise<RecordMiss[]> {
  const misses = [...decodeMisses(parcel)];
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

export interface TrialRow {
  readonly record: number;
  readonly item: number;
  readonly table: string;
  /** As the server would print each column, defaults and materialized ones included. */
  readonly values: Readonly<Record<string, string | null>>;
}

export interface Trial {
  readonly rows: readonly TrialRow[];
  readonly misses: readonly RecordMiss[];
  readonly counts: DecodeCounts;
}

/** What the stream would make of these records. It works before `prepare`, and writes only to temporary tables. */
export async function tryRecords(real: Pipeline, records: readonly KafkaRecord[]): Promise<Trial> {
  const stream = { ...real.stream, delivery: 'at_least_once' as const, dedupe: undefined };
  const pipeline = new Pipeline(real.config, stream, real.clickhouse, () => {});
  const layout = await pipeline.readLayout();
  const builder = layout.decoder.newBlock();
  for (const view of records.map(viewRecord)) while (!builder.append(view)) await layout.decoder.loadSchema(view);
  const decoded = builder.finish();
  const parcel = parcelOf('trial', decoded);
  const misses = await foresee(pipeline, layout, parcel);

  const refused = new Set(
    misses.flatMap(({ stage, record, items }) => (stage === 'table' ? `${record} ${items}` : [])),
  );
  const found: TrialRow[][] = [];
  for (const { rows, list } of parcel.tables) {
    const graph = layout.graphs.get(rows.table)!;
    const accepted = keepRows(list, (row) => !refused.has(`${rows.recordOf(row)} ${rows.itemOf(row)}`));
    const runner = new ViewRunner(pipeline.clickhouse.with(insertSettings(stream, graph)), graph);
    const stored = accepted.length > 0 ? await runner.preview(rows.encode(accepted)).finally(() => runner.close()) : [];
    found.push(
      stored.map((values, at) => ({
        record: rows.recordOf(accepted[at]!),
        item: rows.itemOf(accepted[at]!),
        table: rows.table,
        values,
      })),
    );
  }
  return { rows: found.flat(), misses, counts: decoded.counts };
}
