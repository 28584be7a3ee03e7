import { type Graph, isSyntax, tokenize, type View, WORK_PREFIX } from '@viewgate/clickhouse';
import { policyOf, type StreamConfig, tablesOf } from '@viewgate/core';
import type { GraphHop } from '../admin/api.ts';
import type { PartCount } from '../gauges.ts';
import type { Work } from './logs.ts';

export interface Figures {
  readonly parts: readonly PartCount[];
  readonly work: ReadonlyMap<string, Work>;
}

/** Every table that the stream writes, whether or not its graph could be read, and each view below them once. */
export function hopsOf(stream: StreamConfig, graphs: ReadonlyMap<string, Graph>, { parts, work }: Figures): GraphHop[] {
  const hops = new Map<string, GraphHop>();
  const partsOf = (target: string): Pick<GraphHop, 'parts' | 'fullest'> => {
    const count = parts.find(({ table }) => table === target);
    return { parts: count?.parts, fullest: count?.fullest };
  };
  /** The server counts the rows of a join or a subquery as read too. */
  const rowsInto = (view: View): number | undefined => {
    const words = tokenize(view.select);
    const joins = words.some((word, at) => isSyntax(word, 'JOIN') && !isSyntax(words[at - 1], 'ARRAY'));
    return joins || words.filter((word) => isSyntax(word, 'FROM')).length > 1 ? undefined : work.get(view.name)?.read;
  };
  /** The most, since a view that throws is sent the block without those rows. */
  const rowsIntoAny = (views: readonly View[]): number | undefined =>
    Math.max(0, ...views.map((view) => rowsInto(view) ?? 0)) || undefined;

  for (const table of tablesOf(stream)) {
    const graph = graphs.get(table);
    const rowsPerSecond = rowsIntoAny(graph?.children ?? []);
    const { ms } = work.get(table) ?? {};
    const engine = graph?.root.engine;
    hops.set(table, { name: table, kind: 'table', target: table, engine, rowsPerSecond, ms, ...partsOf(table) });

    const visit = (views: readonly View[]): void => {
      for (const view of views) {
        const { name, select, source, target } = view;
        if (hops.has(name) || view.table.startsWith(WORK_PREFIX)) continue;
        const { ms, written } = work.get(name) ?? {};
        const read = rowsInto(view) ?? rowsIntoAny(views);
        hops.set(name, {
          name,
          kind: 'view',
          source: `${source.database}.${source.table}`,
          target: target.name,
          engine: target.engine,
          select,
          policy: policyOf(stream, table, name),
          isAggregating: tokenize(select).some((word) => isSyntax(word, 'GROUP')),
          rowsPerSecond: written,
          ms,
          share: read && written !== undefined ? written / read : undefined,
          ...partsOf(target.name),
        });
        visit(view.children);
      }
    };
    visit(graph?.children ?? []);
  }
  return [...hops.values()];
}
