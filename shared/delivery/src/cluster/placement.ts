import { Fault, type RowList, shortHash, type TableRows } from '@viewgate/core';
import { insertSettings } from '../insert-settings.ts';
import type { Failures } from '../isolate/find-bad-rows.ts';
import type { Recalled } from '../journal.ts';
import { covers } from '../omissions.ts';
import type { ClusterLayout, Site } from '../pipeline.ts';
import { allRows, keepRows, without } from '../row-lists.ts';
import type { Attempt } from '../table-delivery.ts';
import { evaluateKey, type KeyValues } from './sharding-key.ts';

/** Which shard each row of one table goes to. */
export interface Placement {
  /** Only shards that get some of them. */
  split(list: RowList): [Site, RowList][];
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
  const whole = (site: Site): Placement => ({
    split: (list) => (list.length > 0 ? [[site, list]] : []),
    failures: new Map(),
    digest: site.shard ?? '',
  });
  if (parcel.entry.length > 0) {
    const home = sites.find(({ shard }) => shard === parcel.shard);
    if (home) return whole(home);
    const message = `The config no longer has the shard that holds these rows${parcel.shard ? `, ${parcel.shard}` : ''}.`;
    throw new Fault('setup', 'shard-unknown', message, 'Give the shard its old name again.');
  }
  // As in a Distributed table, each shard has as many consecutive remainders as its weight.
  const bySlot = sites.flatMap(({ weight }, at) => Array<number>(weight).fill(at));
  const byChance = sites[bySlot[Number.parseInt(shortHash([parcel.block]), 16) % bySlot.length]!]!;
  const key = keys.get(rows.table);
  if (!key) return whole(byChance);

  if (!evaluated.has(rows)) {
    const graph = byChance.layout.graphs.get(rows.table)!;
    const clickhouse = byChance.pipeline.clickhouse.with(insertSettings(pipeline.stream, graph), signal);
    evaluated.set(rows, await evaluateKey(clickhouse, graph, key, rows, bySlot.length));
  }
  const { slots, inputs, failures } = evaluated.get(rows)!;
  const split = (list: RowList): [Site, RowList][] => {
    const placed = without(list, failures);
    const counts = new Uint32Array(sites.length);
    for (let at = 0; at < placed.length; at++) counts[bySlot[slots[placed[at]!]!]!]!++;
    const lists = Array.from(counts, (count) => new Uint32Array(count));
    for (let at = placed.length - 1; at >= 0; at--) {
      const site = bySlot[slots[placed[at]!]!]!;
      lists[site]![--counts[site]!] = placed[at]!;
    }
    return lists.flatMap((own, at): [Site, RowList][] => (own.length > 0 ? [[sites[at]!, own]] : []));
  };

  // A message that gave no row at first has a letter, and may give one now.
  const gaveRow = (row: number): boolean =>
    !recalled.get(rows.recordOf(row))?.some((miss) => miss.stage === 'decode' && covers(miss, rows.itemOf(row)));
  const all = allRows(rows.count);
  const sums = split(recalled.size > 0 ? keepRows(all, gaveRow) : all).map(([{ shard }, list]) => {
    let sum = 0;
    for (let at = 0; at < list.length; at++) sum = (sum + inputs[list[at]!]!) | 0;
    return `${shard} ${list.length} ${sum}`;
  });
  return { split, failures, digest: sums.sort().join() };
}
