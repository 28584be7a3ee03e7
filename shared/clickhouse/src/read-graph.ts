import { type ColumnSpec, Fault, PINNED_SETTINGS } from '@viewgate/core';
import type { ClickHouse } from './connection.ts';
import { readDirectConfig } from './distributed.ts';
import { type Graph, type Server, type Table, type View, WORK_PREFIX } from './graph.ts';
import { readReplicas } from './replication.ts';
import { cutAtUnion, isSyntax, quoteString, type TableName, tableNameAt, tokenize } from './sql.ts';

interface Entry extends TableName {
  readonly uuid: string;
  readonly engine: string;
  readonly engineFull: string;
  readonly createQuery: string;
  readonly select: string;
  readonly partitionKey: string;
  readonly sortingKey: string;
  readonly modifiedAt: number;
  readonly dependents: readonly string[];
}

type Catalog = ReadonlyMap<string, Entry>;
type KeeperPath = { readonly path: string };

interface Details {
  readonly columns: ReadonlyMap<string, ColumnSpec[]>;
  readonly keeper: ReadonlyMap<string, KeeperPath>;
  readonly server: Server;
}

const NO_UUID = '00000000-0000-0000-0000-000000000000';
const nameOf = ({ database, table }: TableName): string => `${database}.${table}`;

/** Reads one table's graph again and again, at the cost of a single query while nothing has changed. */
export class GraphReader {
  private last?: { readonly catalog: Catalog; readonly text: string; readonly graph: Graph };

  constructor(
    private readonly root: string,
    private readonly follows: (view: TableName) => boolean = () => true,
  ) {}

  /** Returns the same object for as long as the graph and the server stay the same. */
  async read(clickhouse: ClickHouse): Promise<Graph> {
    const { catalog, startedAt } = await readCatalog(clickhouse, [this.root, ...(this.last?.catalog.keys() ?? [])]);
    const text = JSON.stringify([...catalog].sort());
    // The start time is a difference of two clocks that tick apart.
    if (text === this.last?.text && Math.abs(startedAt - this.last.graph.server.startedAt) <= 2) return this.last.graph;
    const [server, columns, keeper] = await Promise.all([
      readServer(clickhouse),
      readColumns(clickhouse, catalog),
      readReplicas<KeeperPath>(
        clickhouse,
        [...catalog.values()],
        "concat(zookeeper_name, ':', zookeeper_path) AS path",
      ),
    ]);
    let graph = linkGraph(this.root, catalog, { columns, keeper, server }, this.follows);
    if (graph.root.engine === 'Distributed')
      graph = { ...graph, directConfig: await readDirectConfig(clickhouse, graph.root) };
    this.last = { catalog, text, graph };
    return graph;
  }
}

export function readGraph(clickhouse: ClickHouse, table: string): Promise<Graph> {
  return new GraphReader(table).read(clickhouse);
}

/** Without the views of a backfill or a swap that is under way, which are not the user's to judge. */
export function readLastingGraph(clickhouse: ClickHouse, table: string): Promise<Graph> {
  return new GraphReader(table, (view) => !view.table.startsWith(WORK_PREFIX)).read(clickhouse);
}

/** Either part of `db.name` may hold dots, so every cut is offered; the server filters quickly only on plain columns. */
function namedAmong(names: Iterable<string>, tableColumn: string): string {
  const cuts = [...names].flatMap((name) =>
    Array.from(name.matchAll(/\./g), ({ index }) => [name.slice(0, index), name.slice(index + 1)] as const),
  );
  const list = (part: 0 | 1): string => [...new Set(cuts.map((cut) => quoteString(cut[part])))].join(', ');
  return `database IN (${list(0)}) AND ${tableColumn} IN (${list(1)})`;
}

async function readCatalog(clickhouse: ClickHouse, seeds: string[]): Promise<{ catalog: Catalog; startedAt: number }> {
  const catalog = new Map<string, Entry>();
  const asked = new Set<string>();
  let startedAt = 0;
  for (let wanted = new Set(seeds); wanted.size > 0; ) {
    const rows = await clickhouse.rows<Entry & { startedAt: number }>(
      `SELECT database, name AS table, toString(uuid) AS uuid, engine, engine_full AS engineFull,
              create_table_query AS createQuery, as_select AS select, partition_key AS partitionKey,
              sorting_key AS sortingKey, toUnixTimestamp(metadata_modification_time) AS modifiedAt,
              arraySort(arrayMap((d, t) -> concat(d, '.', t), dependencies_database, dependencies_table)) AS dependents,
              toUnixTimestamp(now()) - uptime() AS startedAt
       FROM system.tables WHERE ${namedAmong(wanted, 'name')}`,
    );
    for (const name of wanted) asked.add(name);
    for (const { startedAt: start, ...entry } of rows) {
      startedAt = start;
      if (wanted.has(nameOf(entry))) catalog.set(nameOf(entry), entry);
    }
    const linked = [...catalog.values()].flatMap((entry) => [...entry.dependents, targetOf(entry) ?? []].flat());
    wanted = new Set(linked.filter((name) => !asked.has(name)));
  }
  return { catalog, startedAt };
}

/** Undefined for all but views that an insert sets off. */
function targetOf(entry: Entry): string | undefined {
  if (entry.engine !== 'MaterializedView') return undefined;
  // CREATE MATERIALIZED VIEW db.name [REFRESH …] [TO db.target] …
  const tokens = tokenize(entry.createQuery);
  if (isSyntax(tokens[6], 'REFRESH')) return undefined;
  const target = isSyntax(tokens[6], 'TO') ? tableNameAt(tokens, 7) : undefined;
  const inner = entry.uuid === NO_UUID ? `.inner.${entry.table}` : `.inner_id.${entry.uuid}`;
  return nameOf(target ?? { database: entry.database, table: inner });
}

async function readColumns(clickhouse: ClickHouse, catalog: Catalog): Promise<Map<string, ColumnSpec[]>> {
  const columns = new Map<string, ColumnSpec[]>([...catalog.keys()].map((name) => [name, []]));
  if (catalog.size === 0) return columns;
  const rows = await clickhouse.rows<TableName & ColumnSpec>(
    `SELECT database, table, name, type, default_kind AS defaultKind, default_expression AS defaultExpression
     FROM system.columns WHERE ${namedAmong(catalog.keys(), 'table')} ORDER BY position`,
  );
  for (const { database, table, ...column } of rows) columns.get(nameOf({ database, table }))?.push(column);
  return columns;
}

async function readServer(clickhouse: ClickHouse): Promise<Server> {
  const [server] = await clickhouse.rows<Server>(
    `SELECT version() AS version, serverTimezone() AS timezone, toUnixTimestamp(now()) - uptime() AS startedAt,
            toUInt32(extract(toString(getSetting('max_threads')), '[0-9]+')) AS maxThreads,
            toBool(toYear(toDate32OrZero('9999-12-31')) = 9999) AS wideDates,
            (SELECT groupArray(name) FROM system.settings WHERE has({pinned:Array(String)}, name)) AS settings,
            (SELECT mapFromArrays(groupArray(name), groupArray(value)) FROM (
               SELECT name, value FROM system.merge_tree_settings WHERE name = 'non_replicated_deduplication_window'
               UNION ALL
               SELECT name, value FROM system.replicated_merge_tree_settings
               WHERE name LIKE 'replicated_deduplication_window%')) AS tableDefaults`,
    { pinned: Object.keys(PINNED_SETTINGS) },
  );
  return server as Server;
}

function linkGraph(
  rootName: string,
  catalog: Catalog,
  { columns, keeper, server }: Details,
  follows: (view: TableName) => boolean,
): Graph {
  const tables = new Map<string, Table>();
  const views = new Map<string, View>();

  const entryOf = (name: string, role: string): Entry => {
    const entry = catalog.get(name);
    if (entry) return entry;
    const message = `${name}, ${role}, does not exist, or this ClickHouse user may not see it.`;
    throw new Fault(
      'setup',
      'table-missing',
      message,
      'Create it, or grant access to it; then run `viewgate prepare`.',
    );
  };
  const tableOf = (entry: Entry): Table => {
    const name = nameOf(entry);
    const identity = keeper.get(name)?.path ?? entry.uuid;
    const table = tables.get(name) ?? { ...entry, name, identity, columns: columns.get(name) ?? [] };
    tables.set(name, table);
    return table;
  };
  const viewsOn = (source: Entry, above: readonly string[]): View[] =>
    source.dependents.flatMap((name) => {
      if (above.includes(name))
        throw new Fault('setup', 'view-cycle', `${name} feeds itself.`, 'Drop a view of the cycle.');
      const entry = entryOf(name, `a view on ${nameOf(source)}`);
      const targetName = targetOf(entry);
      if (targetName === undefined || !follows(entry)) return [];
      const known = views.get(name);
      if (known) return known;
      const target = entryOf(targetName, `the target of the view ${name}`);
      const table = tableOf(target);
      // The server also lists views that read FROM this view by its own name, but never runs them.
      const children = viewsOn(target, [...above, name]);
      const [select, unrunBranches] = cutAtUnion(entry.select);
      const view = {
        ...entry,
        name,
        select,
        unrunBranches,
        source: { database: source.database, table: source.table },
        target: table,
        children,
      };
      views.set(name, view);
      return view;
    });

  const rootEntry = entryOf(rootName, "the stream's table");
  const root = tableOf(rootEntry);
  const children = viewsOn(rootEntry, []);
  return { server, root, children, tables: [...tables.values()], views: [...views.values()] };
}
