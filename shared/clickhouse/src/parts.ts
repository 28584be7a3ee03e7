import type { ClickHouse } from './connection.ts';
import { isMergeTree, isReplicated } from './deduplication.ts';
import type { Table } from './graph.ts';
import { readOnlyReplica, readReplicas } from './replication.ts';
import { quoteString } from './sql.ts';

export interface PartitionLoad {
  /** Its table, as `db.name`. */
  readonly owner: string;
  readonly id: string;
  readonly parts: number;
  /** The highest block number, which every insert into the partition raises. */
  readonly block: number;
}

export async function readPartitionLoads(clickhouse: ClickHouse, tables: readonly Table[]): Promise<PartitionLoad[]> {
  const stored = tables.filter(isMergeTree);
  if (stored.length === 0) return [];
  const list = (part: 'database' | 'table'): string => stored.map((table) => quoteString(table[part])).join(', ');
  const loads = await clickhouse.rows<PartitionLoad>(
    `SELECT concat(database, '.', table) AS owner, partition_id AS id, count() AS parts, max(max_block_number) AS block
     FROM system.parts WHERE active AND database IN (${list('database')}) AND table IN (${list('table')})
     GROUP BY owner, id`,
  );
  return loads.filter((load) => stored.some(({ name }) => name === load.owner));
}

/** A number for each table that grows by at least one with every part that an insert writes, on any replica. */
export async function readPartCounters(clickhouse: ClickHouse, tables: readonly Table[]): Promise<Map<Table, number>> {
  // A replica that lags has not seen the latest parts, but all share the log in Keeper. It counts merges too.
  const logs = await readReplicas<{ entries: number; isBlind: number }>(
    clickhouse,
    tables,
    "log_max_index AS entries, is_readonly OR is_session_expired OR zookeeper_exception != '' AS isBlind",
  );
  for (const [table, { isBlind }] of logs) if (isBlind) throw readOnlyReplica(clickhouse, table);
  const loads = await readPartitionLoads(
    clickhouse,
    tables.filter(({ name }) => !logs.has(name)),
  );
  const counterOf = (table: Table): number =>
    logs.get(table.name)?.entries ??
    loads
      .filter((load) => load.owner === table.name)
      // A Shared table numbers blocks within each partition, and a plain one across them all.
      .reduce((counter, { block }) => (isReplicated(table) ? counter + block + 1 : Math.max(counter, block)), 0);
  return new Map(tables.filter(isMergeTree).map((table) => [table, counterOf(table)]));
}
