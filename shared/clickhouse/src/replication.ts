import { Fault } from '@viewgate/core';
import type { ClickHouse } from './connection.ts';
import { isReplicated } from './deduplication.ts';
import type { Graph, Table, View } from './graph.ts';
import { isName, isSyntax, quoteString, type TableName, tableNameAt, tokenize } from './sql.ts';
import { UNSTABLE_FUNCTION } from './stability.ts';

/** Columns of `system.replicas`, for those of the tables that it lists, by `db.name`. */
export async function readReplicas<Row>(
  clickhouse: ClickHouse,
  tables: readonly (TableName & { readonly engine: string })[],
  columns: string,
): Promise<Map<string, Row>> {
  const listed = tables.filter(({ engine }) => engine.startsWith('Replicated'));
  if (listed.length === 0) return new Map();
  const list = (part: keyof TableName): string => listed.map((table) => quoteString(table[part])).join(', ');
  const rows = await clickhouse.rows<Row & { owner: string }>(
    `SELECT concat(database, '.', table) AS owner, ${columns} FROM system.replicas
     WHERE database IN (${list('database')}) AND table IN (${list('table')})`,
  );
  const names = listed.map(({ database, table }) => `${database}.${table}`);
  return new Map(rows.flatMap((row) => (names.includes(row.owner) ? [[row.owner, row]] : [])));
}

export function readOnlyReplica({ url }: ClickHouse, table: string): Fault {
  const message = `${table} is read-only at ${url}, as a Replicated table is while it has no session with Keeper.`;
  return new Fault('passing', 'replica-read-only', message, 'Look at Keeper, and at system.replicas on that server.');
}

/** An insert would take minutes to fail there, since the server keeps trying Keeper. */
export async function requireWritable(clickhouse: ClickHouse, tables: readonly Table[]): Promise<void> {
  const states = await readReplicas<{ stuck: number }>(
    clickhouse,
    tables,
    'is_readonly OR is_session_expired AS stuck',
  );
  for (const [table, { stuck }] of states) if (stuck) throw readOnlyReplica(clickhouse, table);
}

/** One of the tables that lacks parts which another replica has, or cannot know. */
export async function findLagging(clickhouse: ClickHouse, tables: readonly Table[]): Promise<string | undefined> {
  const states = await readReplicas<{ lags: number }>(
    clickhouse,
    tables,
    'is_readonly OR inserts_in_queue > 0 AS lags',
  );
  return [...states].find(([, { lags }]) => lags)?.[0];
}

/** Plain tables on two servers share neither rows nor tokens. */
export function requireReplicated(graphs: readonly Graph[], { url }: ClickHouse): void {
  const plain = graphs
    .flatMap(({ tables }) => tables)
    .filter((table) => table.engine !== 'Null' && !isReplicated(table));
  if (plain.length === 0) return;
  const named = [...new Set(plain.map(({ name, engine }) => `${name} (${engine})`))].join(', ');
  throw new Fault(
    'setup',
    'not-replicated',
    `The config lists ${url} as one of several replicas, but these tables are not replicated: ${named}. A block that is sent again to another server would count twice.`,
    'Give them Replicated engines, or list one URL. Servers that hold different rows go under clickhouse.shards.',
  );
}

/** Where a graph's rows and tokens are kept, which is the same on true replicas. */
export function storesOf(graphs: readonly Graph[]): string[] {
  const stored = graphs.flatMap(({ tables }) => tables).filter(({ engine }) => engine !== 'Null');
  return [...new Set(stored.map(({ identity }) => identity))].sort();
}

/** The first way in which an insert would do otherwise on one server than on the other, as a clause. */
export function differenceOf(ours: readonly Graph[], theirs: readonly Graph[]): string | undefined {
  const viewsOf = (graphs: readonly Graph[]): Map<string, string> =>
    new Map(graphs.flatMap(({ views }) => views.map(({ name, select }) => [name, select])));
  const [here, there] = [viewsOf(ours), viewsOf(theirs)];
  const view = [...here.keys(), ...there.keys()].find((name) => here.get(name) !== there.get(name));
  if (!view) return undefined;
  return `the view ${view} ${here.has(view) && there.has(view) ? 'has another query on each' : 'is on only one of them'}`;
}

/** Whether a view may take rows on one replica and throw on them on another. In doubt the answer is yes. */
export function readsMoreThanItsRows({ select, source, target }: View): boolean {
  const tokens = tokenize(`${select} ${target.columns.map(({ defaultExpression }) => defaultExpression).join(' ')}`);
  return tokens.some((token, at) => {
    const [twoBack, before] = [tokens[at - 2], tokens[at - 1]];
    const isRead = isSyntax(before, 'FROM', 'JOIN', 'IN', ',') || (isSyntax(twoBack, 'IN') && isSyntax(before, '('));
    if (isName(token) && isSyntax(tokens[at + 1], '('))
      return (
        isSyntax(before, 'FROM', 'JOIN') || /^(dict|joinGet)/.test(token.text) || UNSTABLE_FUNCTION.test(token.text)
      );
    const name = isRead ? tableNameAt(tokens, at) : undefined;
    return name !== undefined && (name.database !== source.database || name.table !== source.table);
  });
}

/** One server's graphs. */
export interface Replica {
  readonly url: string;
  readonly graphs: readonly Graph[];
}

/** Views are not replicated, so a server without one would let rows pass it with no error. */
export function requireAlike(one: Replica, other: Replica): void {
  const shared = storesOf(other.graphs);
  const apart = one.graphs
    .flatMap(({ tables }) => tables)
    .find(({ engine, identity }) => engine !== 'Null' && !shared.includes(identity));
  const difference =
    differenceOf(one.graphs, other.graphs) ?? (apart && `${apart.name} has another path in Keeper on each`);
  if (!difference) return;
  throw new Fault(
    'setup',
    'replicas-differ',
    `${one.url} and ${other.url} are listed as replicas, but ${difference}.`,
    'Make them the same. If one is gone for good, restart without it in the config. Servers that hold different rows go under clickhouse.shards.',
  );
}
