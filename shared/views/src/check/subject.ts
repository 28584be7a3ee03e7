import {
  type ClickHouse,
  type Graph,
  isSyntax,
  quoteString,
  ServerError,
  type Table,
  type TableName,
  tableNameAt,
  tokenize,
  type View,
} from '@viewgate/clickhouse';
import { type ColumnSpec, Fault, type StreamConfig } from '@viewgate/core';
import {
  branchesOf,
  definitionsOf,
  type Expression,
  originsOf,
  parseView,
  type Query,
  tablesReadBy,
} from '../syntax/index.ts';
import { isState } from './types.ts';

/** One output of a view, and the column that it lands in. */
export interface Feed {
  readonly name: string;
  /** Where it is computed: one expression for each branch of a UNION. */
  readonly origins: readonly Expression[];
  /** The first of them. */
  readonly expression: Expression;
  readonly column?: ColumnSpec;
  /** Whether the server refuses to turn this aggregate state into the column's. */
  readonly isForeignState: boolean;
}

export interface Hop {
  readonly view: View;
  /** The table whose inserts set it off. */
  readonly source: Table;
  readonly query: Query;
  readonly feeds: readonly Feed[];
}

/** A table that a view reads besides its source. */
export interface Lookup {
  readonly database: string;
  readonly table: string;
  readonly engine: string;
  /** Null where the engine does not know. */
  readonly size: string | null;
}

export interface Stray extends TableName {
  readonly select: string;
  readonly above: View;
}

/** All that the rules know about one graph, so that they need no I/O. */
export interface Subject {
  readonly graph: Graph;
  readonly stream?: StreamConfig;
  /** Read from DDL files, so with no rows and not yet prepared. */
  readonly isDraft: boolean;
  readonly hops: readonly Hop[];
  readonly unparsed: readonly { readonly view: View; readonly fault: Fault }[];
  readonly lookups: ReadonlyMap<string, Lookup>;
  /** By target, the columns that any view on the server fills, also from other graphs. */
  readonly filled: ReadonlyMap<Table, ReadonlySet<string>>;
  /** Views whose FROM names a view of the graph. */
  readonly strays: readonly Stray[];
  /** The fsync settings that are on for tables that name none, and this user's `insert_quorum`. */
  readonly durability: { readonly plain: string[]; readonly replicated: string[]; readonly quorum: string };
}

export async function readSubject(
  clickhouse: ClickHouse,
  given: Pick<Subject, 'graph' | 'stream' | 'isDraft'>,
): Promise<Subject> {
  const { graph } = given;
  const hops: Hop[] = [];
  const unparsed: Subject['unparsed'][number][] = [];
  // In turn, because the server has inserts to do.
  for (const view of graph.views) {
    try {
      hops.push(await readHop(clickhouse, view, graph));
    } catch (fault) {
      if (!(fault instanceof Fault) || fault.kind === 'passing') throw fault;
      unparsed.push({ view, fault });
    }
  }
  const syncs = (table: string): string =>
    `(SELECT groupArray(name) FROM system.${table} WHERE name LIKE '%fsync%' AND value = '1')`;
  const [durability] = await clickhouse.rows<Subject['durability']>(
    `SELECT ${syncs('merge_tree_settings')} AS plain, ${syncs('replicated_merge_tree_settings')} AS replicated,
            toString(getSetting('insert_quorum')) AS quorum`,
  );
  const lookups = await readLookups(clickhouse, hops);
  const filled = await readFilled(clickhouse, graph);
  const strays = await readStrays(clickhouse, graph);
  return { ...given, hops, unparsed, lookups, filled, strays, durability: durability as Subject['durability'] };
}

async function readHop(clickhouse: ClickHouse, view: View, graph: Graph): Promise<Hop> {
  const query = await parseView(clickhouse, view, graph);
  const feeds: Feed[] = [];
  for (const output of branchesOf(query)[0]?.outputs ?? []) {
    const { name } = output;
    const origins = definitionsOf(query, name).flatMap(originsOf);
    const expression = origins[0] ?? output.expression;
    const column = view.target.columns.find(
      (candidate) => candidate.name === name && candidate.defaultKind !== 'ALIAS',
    );
    const isForeignState = column !== undefined && (await isForeign(clickhouse, expression.type, column.type));
    feeds.push({ name, origins, expression, column, isForeignState });
  }
  const source = graph.views.find(({ children }) => children.includes(view))?.target ?? graph.root;
  return { view, source, query, feeds };
}

/** Only the server knows which states are alike: those of `uniqIf` and `uniq` are, and so are those of all quantiles. */
async function isForeign(clickhouse: ClickHouse, from: string, to: string): Promise<boolean> {
  if (from === to || !isState(from) || !isState(to)) return false;
  try {
    await clickhouse.rows(`SELECT CAST(arrayJoin(CAST([], ${quoteString(`Array(${from})`)})), ${quoteString(to)})`);
    return false;
  } catch (error) {
    if (error instanceof ServerError && error.kind !== 'passing') return error.serverName === 'CANNOT_CONVERT_TYPE';
    throw error;
  }
}

async function readLookups(clickhouse: ClickHouse, hops: readonly Hop[]): Promise<Map<string, Lookup>> {
  const names = hops.flatMap(({ query, source }) => tablesReadBy(query).filter((name) => name !== source.name));
  if (names.length === 0) return new Map();
  const rows = await clickhouse.rows<Lookup>(
    `SELECT database, name AS table, engine,
            concat(toString(total_rows), ' rows, ', formatReadableSize(total_bytes)) AS size
     FROM system.tables WHERE concat(database, '.', name) IN (${names.map(quoteString).join(', ')})`,
  );
  return new Map(rows.map((row) => [`${row.database}.${row.table}`, row]));
}

async function readFilled(clickhouse: ClickHouse, graph: Graph): Promise<Map<Table, Set<string>>> {
  const databases = [...new Set(graph.tables.map(({ database }) => quoteString(database)))].join(', ');
  const views = await clickhouse.rows<{ createQuery: string; columns: string[] }>(
    `SELECT any(t.create_table_query) AS createQuery, groupArray(c.name) AS columns
     FROM (SELECT database, table, name FROM system.columns WHERE database IN (${databases})) AS c
     JOIN (SELECT database, name, create_table_query FROM system.tables
           WHERE database IN (${databases}) AND engine = 'MaterializedView') AS t
       ON c.database = t.database AND c.table = t.name
     GROUP BY c.database, c.table`,
  );
  const filled = new Map(graph.tables.map((table) => [table, new Set<string>()]));
  for (const { createQuery, columns } of views) {
    // CREATE MATERIALIZED VIEW db.name TO db.target …
    const tokens = tokenize(createQuery);
    const to = isSyntax(tokens[6], 'TO') ? tableNameAt(tokens, 7) : undefined;
    const target = graph.tables.find(({ database, table }) => database === to?.database && table === to.table);
    for (const column of columns) if (target) filled.get(target)?.add(column);
  }
  return filled;
}

async function readStrays(clickhouse: ClickHouse, { views }: Graph): Promise<Stray[]> {
  if (views.length === 0) return [];
  const list = (part: 'database' | 'table'): string => views.map((view) => quoteString(view[part])).join(', ');
  const links = await clickhouse.rows<TableName & { above: string }>(
    `SELECT concat(t.database, '.', t.name) AS above, d AS database, n AS table
     FROM system.tables AS t ARRAY JOIN dependencies_database AS d, dependencies_table AS n
     WHERE t.database IN (${list('database')}) AND t.name IN (${list('table')})`,
  );
  const strays: Stray[] = [];
  for (const { database, table, above: name } of links) {
    const above = views.find((view) => view.name === name);
    const [row] = await clickhouse.rows<{ select: string }>(
      `SELECT as_select AS select FROM system.tables WHERE database = ${quoteString(database)} AND name = ${quoteString(table)}`,
    );
    if (above && row) strays.push({ database, table, above, ...row });
  }
  return strays;
}
