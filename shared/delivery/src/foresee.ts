import { namesOf, ViewRunner } from '@viewgate/clickhouse';
import { type DecodeCounts, type KafkaRecord, type Miss, viewRecord } from '@viewgate/core';
import { Spread } from './cluster/spread.ts';
import { readOnlyJournal } from './deliver.ts';
import { insertSettings } from './insert-settings.ts';
import { diagnose } from './isolate/diagnose.ts';
import type { Failures } from './isolate/find-bad-rows.ts';
import type { RecordMiss } from './journal.ts';
import { decodeMisses, type Parcel, parcelOf } from './parcel.ts';
import type { Layout, Pipeline } from './pipeline.ts';
import { keepRows } from './row-lists.ts';

/** Every miss that delivering the parcel would give, one for each row, found by probes alone. */
export async function foresee(pipeline: Pipeline, layout: Layout, parcel: Parcel): Promise<RecordMiss[]> {
  const misses = [...decodeMisses(parcel)];
  const spread = await spreadFor(pipeline, layout, parcel);
  for (const table of parcel.tables) {
    const { rows } = table;
    const add = (failures: Failures, stage: Miss['stage'], path: readonly string[], shard?: string): void => {
      for (const [row, error] of failures) {
        const [record, items] = [rows.recordOf(row), [rows.itemOf(row)]];
        misses.push({ record, items, stage, table: rows.table, shard, path, error });
      }
    };
    add(spread.unplaced(table), 'table', []);
    await spread.each(table, async ({ delivery, shard }) => {
      const { refused, findings } = await diagnose(delivery, delivery.rowsFor(), {
        findsIgnoredRows: !parcel.isReplay,
      });
      add(refused, 'table', [], shard);
      for (const { path, failures } of findings) {
        add(failures, delivery.policyAt(path) === 'reject_row' ? 'table' : 'view', namesOf(path), shard);
      }
    });
  }
  return misses;
}

function spreadFor(pipeline: Pipeline, layout: Layout, parcel: Parcel): Promise<Spread> {
  return Spread.of({ pipeline, layout, parcel, journal: readOnlyJournal(), isRepeat: false });
}

export interface TrialRow {
  readonly record: number;
  readonly item: number;
  readonly table: string;
  /** Where a sharding key decides it. */
  readonly shard?: string;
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
  const pipeline = real.like(stream);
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
  const spread = await spreadFor(pipeline, layout, parcel);
  for (const table of parcel.tables) {
    const { rows } = table;
    await spread.each(table, async ({ delivery, shard }) => {
      const { graph, clickhouse } = delivery;
      const accepted = keepRows(delivery.rowsFor(), (row) => !refused.has(`${rows.recordOf(row)} ${rows.itemOf(row)}`));
      if (accepted.length === 0) return;
      const runner = new ViewRunner(clickhouse.with(insertSettings(stream, graph)), graph);
      const stored = await runner.preview(rows.encode(accepted)).finally(() => runner.close());
      found.push(
        stored.map((values, at) => ({
          record: rows.recordOf(accepted[at]!),
          item: rows.itemOf(accepted[at]!),
          table: rows.table,
          shard: layout.cluster?.keys.has(rows.table) ? shard : undefined,
          values,
        })),
      );
    });
  }
  return { rows: found.flat(), misses, counts: decoded.counts };
}
