import { Fault, shortHash, type TableRows } from '@viewgate/core';
import { insertSettings } from '../insert-settings.ts';
import type { Failures } from '../isolate/find-bad-rows.ts';
import type { Recalled } from '../journal.ts';
import { covers } from '../omissions.ts';
import type { ClusterLayout, Site } from '../pipeline.ts';
import type { Attempt } from '../table-delivery.ts';
import { evaluateKey, type KeyValues } from './sharding-key.ts';

/** Which shard each row of one table goes to. */
export interface Placement {
  siteOf(row: number): Site | undefined;
  /** The rows that go nowhere, because the sharding key throws on them. */
  readonly failures: Failures;
  /** Differs if a row goes elsewhere, and does not depend on the order of the rows. */
  readonly digest: string;
}

/** A block is placed before it is sealed, and again by each attempt. */
const evaluated = new WeakMap<TableRows, KeyValues>();

export async function place(
  { parcel, pipeline, signal }: Attempt,
  { sites, keys }: ClusterLayout,
  rows: TableRows,
  recalled: Recalled,
): Promise<Placement> {
  const whole = (site: Site): Placement => ({ siteOf: () => site, failures: new Map(), digest: site.shard ?? '' });
  if (parcel.entry.length > 0) {
    const home = sites.find(({ shard }) => shard === parcel.shard);
    if (home) return whole(home);
    const message = `The config no longer has the shard that holds these rows${parcel.shard ? `, ${parcel.shard}` : ''}.`;
    throw new Fault('setup', 'shard-unknown', message, 'Give the shard its old name again.');
  }
  // As in a Distributed table, each shard has as many consecutive remainders as its weight.
  const bySlot = sites.flatMap((site) => Array<Site>(site.weight).fill(site));
  const byChance = bySlot[Number.parseInt(shortHash([parcel.block]), 16) % bySlot.length]!;
  const key = keys.get(rows.table);
  if (!key) return whole(byChance);

  if (!evaluated.has(rows)) {
    const graph = byChance.layout.graphs.get(rows.table)!;
    const clickhouse = byChance.pipeline.clickhouse.with(insertSettings(pipeline.stream, graph), signal);
    evaluated.set(rows, await evaluateKey(clickhouse, graph, key, rows, bySlot.length));
  }
  const { slots, inputs, failures } = evaluated.get(rows)!;
  const siteOf = (row: number): Site | undefined =>
    failures.size > 0 && failures.has(row) ? undefined : bySlot[slots[row]!];

  // A message that gave no row at first has a letter, and may give one now.
  const isLettered = (row: number): boolean | undefined =>
    recalled.get(rows.recordOf(row))?.some((miss) => miss.stage === 'decode' && covers(miss, rows.itemOf(row)));
  const sums = new Map(sites.map((site) => [site, { value: 0 }]));
  for (let row = 0; row < rows.count; row++) {
    const site = siteOf(row);
    if (site && !(recalled.size > 0 && isLettered(row))) sums.get(site)!.value += inputs[row]! % 2 ** 24;
  }
  const digest = [...sums].flatMap(([{ shard }, { value }]) => (value > 0 ? `${shard} ${value}` : [])).sort();
  return { siteOf, failures, digest: digest.join() };
}
