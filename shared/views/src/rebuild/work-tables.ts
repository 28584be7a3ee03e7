import {
  type ClickHouse,
  columnList,
  type Graph,
  obstaclesOf,
  pathsBelow,
  quoteName,
  quoteString,
  quoteTable,
  readGraph,
  replaceTable,
  ServerError,
  storedColumns,
  type Table,
  type TableName,
  type View,
  ViewRunner,
  windowOf,
} from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import { refusal } from './context.ts';
import { awaitInserts } from './locks.ts';
import { requireColumnsFor } from './make-plan.ts';
import { nameOf, type Plan, type Target, viewsFrom, workPrefix, workTable } from './plan.ts';
import { requireLocalMergeTree } from './survey.ts';

const WINDOW = 'non_replicated_deduplication_window = 10000';
/** A batch is known by its parts' numbers, so these must never change. Unlike STOP MERGES, it outlasts a restart. */
const FROZEN =
  'max_bytes_to_merge_at_max_space_in_pool = 0, min_age_to_force_merge_seconds = 0, parts_to_delay_insert = 1000000, parts_to_throw_insert = 1000000';

export async function readTable(clickhouse: ClickHouse, name: TableName): Promise<Table> {
  return (await readGraph(clickhouse, nameOf(name))).root;
}

export function dropTable(clickhouse: ClickHouse, name: TableName): Promise<void> {
  return clickhouse.with({ max_table_size_to_drop: 0 }).command(`DROP TABLE IF EXISTS ${quoteTable(name)}`);
}

/** Parts are shared by hard links, so it takes no time and no space. */
export function attachAll(into: TableName, from: TableName): string {
  return `ALTER TABLE ${quoteTable(into)} ATTACH PARTITION ALL FROM ${quoteTable(from)}`;
}

export async function createFrozenCopy(clickhouse: ClickHouse, copy: TableName, table: TableName): Promise<void> {
  await dropTable(clickhouse, copy);
  await clickhouse.command(`CREATE TABLE ${quoteTable(copy)} AS ${quoteTable(table)}`);
  await clickhouse.command(`ALTER TABLE ${quoteTable(copy)} MODIFY SETTING ${FROZEN}`);
}

/** Makes every table that the cut does not, and tries the views on them. */
export async function createWorkTables(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  const { root, server } = await readGraph(clickhouse, plan.source.name);
  const create = (name: TableName, definition: string): Promise<void> =>
    clickhouse.with({ database: plan.view.database }).command(`CREATE TABLE ${quoteTable(name)} ${definition}`);
  const addWindow = (name: TableName): Promise<void> =>
    clickhouse.command(`ALTER TABLE ${quoteTable(name)} MODIFY SETTING ${WINDOW}`);
  const isFed = plan.streams.length > 0;

  const columns = storedColumns(root).map(({ name, type }) => `${quoteName(name)} ${type}`);
  const queue = `(${columns.join(', ')}) ENGINE = MergeTree ORDER BY tuple()`;
  // With a window that the source lacks, the tail would drop another writer's second, equal block.
  const isDeduplicated = isFed || (root.engine !== 'Null' && windowOf(root, server).parts > 0);
  await create(workTable(plan, 'tail'), isDeduplicated ? `${queue} SETTINGS ${WINDOW}` : queue);
  await create(workTable(plan, 'recent'), `${queue} SETTINGS ${FROZEN}`);
  await create(workTable(plan, 'shape'), `(${root.columns.flatMap(inertColumn).join(', ')}) ENGINE = Null`);

  for (const target of plan.targets) {
    const [model, build] = [workTable(plan, 'model', target), workTable(plan, 'build', target)];
    await create(model, target.definition ?? `AS ${quoteTable(target.old)}`);
    const table = await readTable(clickhouse, model);
    requireLocalMergeTree({ ...table, name: nameOf(target.destination) });
    if (isFed && target.definition && windowOf(table, server).parts === 0) await addWindow(model);
    await create(build, `AS ${quoteTable(model)}`);
    await addWindow(build);
  }
  await tryViews(clickhouse, plan);
}

/** A column that a SELECT sees as it does the source's, but that computes and checks nothing when it is left out. */
function inertColumn({ name, type, defaultKind, defaultExpression }: ColumnSpec): string | [] {
  const column = `${quoteName(name)} ${type}`;
  if (defaultKind === 'EPHEMERAL') return [];
  if (defaultKind === 'ALIAS') return `${column} ALIAS ${defaultExpression}`;
  return defaultKind === 'MATERIALIZED'
    ? `${column} MATERIALIZED defaultValueOfTypeName(${quoteString(type)})`
    : column;
}

/** The views as they will be, writing to the tables that are being built. */
export async function readWorkGraph(clickhouse: ClickHouse, plan: Plan): Promise<Graph> {
  const { root, server } = await readGraph(clickhouse, nameOf(workTable(plan, 'shape')));
  const builds = new Map<string, Table>();
  for (const target of plan.targets)
    builds.set(target.old.name, await readTable(clickhouse, workTable(plan, 'build', target)));
  const redirect = (view: View): View => ({
    ...view,
    target: builds.get(view.target.name) ?? view.target,
    children: view.children.map(redirect),
  });
  const top = redirect({ ...plan.view, select: plan.select });
  return { server, root, children: [top], tables: [root, ...builds.values()], views: viewsFrom(top) };
}

/** Whatever would fail at the switch, or hold a stream after it, fails here. */
async function tryViews(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  const graph = await readWorkGraph(clickhouse, plan);
  const { target } = graph.children[0] as View;
  const [{ destination, definition } = {} as Partial<Target>] = plan.targets;
  if (destination && definition) {
    const outputs = await clickhouse.rows<{ name: string }>(`DESCRIBE (${plan.select})`);
    requireColumnsFor(
      outputs.map(({ name }) => name),
      { ...target, name: nameOf(destination) },
    );
  }
  const unstable = obstaclesOf(graph).find(({ rule }) => rule === 'unstable-partition');
  if (unstable) {
    const message = `The target of ${unstable.view?.name} is partitioned by the clock or by chance, so a batch could count twice.`;
    throw refusal(message, 'Derive its partition key from the row.');
  }

  const runner = new ViewRunner(clickhouse, graph);
  try {
    for (const path of pathsBelow(graph)) {
      const error = await runner.probe(undefined, path).catch((thrown: unknown) => thrown);
      if (error === undefined) continue;
      if (!(error instanceof ServerError) || error.errorClass === 'passing') throw error;
      throw refusal(
        `${path.at(-1)?.name} would fail even with no rows: ${error.message}`,
        'Mend it, or the table that it reads.',
      );
    }
  } finally {
    await runner.close();
  }
  if (plan.select === plan.view.select) return;
  const trial = workTable(plan, 'trial');
  const select = replaceTable(plan.select, plan.view.source, quoteTable(graph.root));
  await clickhouse.command(`CREATE MATERIALIZED VIEW ${quoteTable(trial)} TO ${quoteTable(target)} AS ${select}`);
  const { children } = await readGraph(clickhouse, graph.root.name);
  await dropTable(clickhouse, trial);
  if (children.length > 0) return;
  throw refusal(
    `Inserts into ${nameOf(plan.view.source)} would not set off the new SELECT.`,
    'Make that table the first in its FROM.',
  );
}

/** It copies rows as they are, so it cannot throw: no policy applies to it, and it gets no letters. */
export async function startCapture(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  const tail = await readTable(clickhouse, workTable(plan, 'tail'));
  await clickhouse.command(
    `CREATE MATERIALIZED VIEW IF NOT EXISTS ${quoteTable(workTable(plan, 'capture'))} TO ${quoteTable(tail)}
     AS SELECT ${columnList(tail.columns.map(({ name }) => name))} FROM ${quoteTable(plan.view.source)}`,
  );
}

/** Waits for the inserts that are running, so an empty tail proves that none reached the source since it was emptied. */
export async function isTailEmpty(clickhouse: ClickHouse, plan: Plan): Promise<boolean> {
  await awaitInserts(clickhouse, plan);
  return (await clickhouse.rows(`SELECT 1 FROM ${quoteTable(workTable(plan, 'tail'))} LIMIT 1`)).length === 0;
}

export async function dropWorkTables(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  const tables = await clickhouse.rows<TableName & { engine: string }>(
    `SELECT database, name AS table, engine FROM system.tables
     WHERE database = {database:String} AND startsWith(name, {prefix:String}) ORDER BY engine != 'MaterializedView'`,
    { database: plan.view.database, prefix: workPrefix(plan) },
  );
  for (const table of tables) {
    await dropTable(clickhouse, table);
    // An insert that found the view would fail without its target.
    if (table.engine === 'MaterializedView') await awaitInserts(clickhouse, plan);
  }
}
