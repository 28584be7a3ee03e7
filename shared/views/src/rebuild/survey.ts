import { type ClickHouse, readGraph, type Table, type TableName, type View } from '@viewgate/clickhouse';
import { suggest, tablesOf, UsageError } from '@viewgate/core';
import { type RebuildContext, refusal } from './context.ts';
import { nameOf, viewsFrom } from './plan.ts';
import { parseCreation } from './statements.ts';

export interface Survey {
  readonly view: View;
  readonly source: Table;
  readonly streams: readonly string[];
  readonly inlets: readonly TableName[];
}

/** Finds the view, what it reads, and the streams that feed it. */
export async function survey({ clickhouse, feeds }: RebuildContext, name: string): Promise<Survey> {
  const { view, source } = await locate(clickhouse, name);
  const streams = new Set<string>();
  const inlets: TableName[] = [];
  for (const { stream } of feeds) {
    for (const table of tablesOf(stream)) {
      // A stream that still waits for its table feeds nothing.
      if (!(await uuidOf(clickhouse, table))) continue;
      const { root, views } = await readGraph(clickhouse, table);
      if (!views.some((each) => each.name === name)) continue;
      streams.add(stream.name);
      inlets.push({ database: root.database, table: root.table });
    }
  }
  // In one order, so that two commands never each hold a stream that the other waits for.
  return { view, source, streams: [...streams].sort(), inlets };
}

export async function locate(clickhouse: ClickHouse, name: string): Promise<Pick<Survey, 'view' | 'source'>> {
  const [feeder] = await clickhouse.rows<TableName & { engine: string }>(
    `SELECT database, name AS table, engine FROM system.tables
     WHERE has(arrayMap((d, t) -> concat(d, '.', t), dependencies_database, dependencies_table), {name:String})`,
    { name },
  );
  const graph = feeder && (await readGraph(clickhouse, nameOf(feeder)));
  const view = graph?.children.find((child) => child.name === name);
  if (!graph || !view) {
    const known = (await readViews(clickhouse)).map(nameOf).filter((other) => other !== name);
    throw new UsageError(`${name} is not a materialized view that inserts set off${suggest(name, known)}`);
  }
  if (graph.root.engine === 'MaterializedView') {
    throw refusal(
      `${name} reads the view ${graph.root.name} by its name, so no insert sets it off.`,
      "Make it again, reading that view's target.",
    );
  }
  return { view, source: graph.root };
}

/** Undefined if there is no such table. */
export async function uuidOf(clickhouse: ClickHouse, name: string): Promise<string | undefined> {
  const [row] = await clickhouse.rows<{ id: string }>(
    `SELECT toString(uuid) AS id FROM system.tables
     WHERE startsWith({name:String}, database) AND concat(database, '.', name) = {name:String}`,
    { name },
  );
  return row?.id;
}

function readViews(clickhouse: ClickHouse): Promise<(TableName & { sql: string })[]> {
  return clickhouse.rows(
    `SELECT database, name AS table, create_table_query AS sql FROM system.tables WHERE engine = 'MaterializedView'`,
  );
}

/** A rebuilt table holds only what the view gives, so another writer's rows would be gone. */
export async function requireSoleWriter(
  { clickhouse, feeds }: RebuildContext,
  view: View,
  tables: readonly string[],
): Promise<void> {
  const rebuilt = new Set(viewsFrom(view).map(({ name }) => name));
  const others = (await readViews(clickhouse)).filter((other) => !rebuilt.has(nameOf(other)));
  const writers = [
    ...others.flatMap((other) => {
      const { to } = parseCreation(other.sql, other.database);
      return to ? { table: nameOf(to), writer: `the view ${nameOf(other)}` } : [];
    }),
    ...feeds.flatMap(({ stream }) => tablesOf(stream).map((table) => ({ table, writer: `the stream ${stream.name}` }))),
  ];
  const shared = writers.find(({ table }) => tables.includes(table));
  if (!shared) return;
  throw refusal(
    `${shared.table} is a shared target: ${shared.writer} writes to it too, and a rebuild would lose those rows.`,
    'Give each writer a table of its own, or change just the query with `viewgate swap --no-history`.',
  );
}

/** Parts are copied between tables on one server, and a batch counts once by its token. */
export function requireLocalMergeTree({ name, engine }: Pick<Table, 'name' | 'engine'>): void {
  if (/^(?!Replicated|Shared)\w*MergeTree$/.test(engine)) return;
  throw refusal(
    `${name} has the engine ${engine}, and a rebuild needs tables of the MergeTree family that are not replicated.`,
    'Use `viewgate pause` and `viewgate resume` around a change by hand, or `viewgate swap --no-history`.',
  );
}
