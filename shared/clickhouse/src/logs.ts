import { pause } from '@viewgate/core';
import type { ClickHouse } from './connection.ts';
import { ServerError } from './errors.ts';

/** A server flushes its logs by itself every 7.5 seconds, unless it is told otherwise. */
const OWN_FLUSH_MS = 10_000;

/** For what a user may have no right to, and viewgate can do without. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof ServerError && error.errorClass !== 'passing') return undefined;
  throw error;
}

/** Whether the server keeps all these logs, and has flushed them or will do so by itself within seconds. */
export async function flushLogs(clickhouse: ClickHouse, names: readonly string[]): Promise<'done' | 'due' | 'absent'> {
  // Asking for a log that is not there would raise an error counter, under another stream's insert.
  const logs = await clickhouse.rows(
    "SELECT name FROM system.tables WHERE database = 'system' AND has({names:Array(String)}, name)",
    { names },
  );
  if (logs.length < names.length) return 'absent';
  const flushed = clickhouse.command(`SYSTEM FLUSH LOGS ${names.join(', ')}`).then(() => 'done' as const);
  return (await flushed.catch(unlessRefused)) ?? 'due';
}

/** What the server has logged of the inserts under some tokens. A crash takes the last seconds of it. */
export class InsertLog {
  /** SQL for the entries that are recent enough. */
  private readonly isRecent: string;

  private constructor(
    private readonly clickhouse: ClickHouse,
    private readonly tokenPrefix: string,
    since: number,
  ) {
    this.isRecent = `event_date >= toDate(toDateTime(${since})) AND event_time >= toDateTime(${since})`;
  }

  /** Undefined where the server does not keep these logs. `since` is in seconds since the epoch. */
  static async open(
    clickhouse: ClickHouse,
    logs: readonly string[],
    tokenPrefix: string,
    since: number,
  ): Promise<InsertLog | undefined> {
    const names = ['query_log', ...logs];
    let state = await flushLogs(clickhouse, names);
    if (state === 'absent') {
      // A log has no table before its first flush.
      await clickhouse.command('SYSTEM FLUSH LOGS').catch(unlessRefused);
      state = await flushLogs(clickhouse, names);
    }
    if (state === 'due') await pause(OWN_FLUSH_MS);
    return state === 'absent' ? undefined : new InsertLog(clickhouse, tokenPrefix, Math.floor(since));
  }

  /** For each insert that succeeded, the UUID of each view that it ran, and whether that failed on any path. */
  viewOutcomes(): Promise<{ insert: string; view: string; hasFailed: number }[] | undefined> {
    return this.read(
      `SELECT initial_query_id AS insert, toString(view_uuid) AS view, max(status != 'QueryFinish') AS hasFailed
       FROM system.query_views_log WHERE ${this.isRecent} AND initial_query_id IN ${this.inserts("type = 'QueryFinish'")}
       GROUP BY insert, view`,
    );
  }

  /** The UUIDs of the tables in which any of the inserts stored a part. */
  async writtenTables(): Promise<string[]> {
    const rows = await this.read<{ uuid: string }>(
      `SELECT DISTINCT toString(table_uuid) AS uuid FROM system.part_log
       WHERE ${this.isRecent} AND event_type = 'NewPart' AND error = 0 AND query_id IN ${this.inserts()}`,
    );
    return rows?.map(({ uuid }) => uuid) ?? [];
  }

  /** Each part that a table which is not replicated skipped as a duplicate. */
  skippedParts(): Promise<SkippedPart[] | undefined> {
    return this.read(
      `SELECT toString(table_uuid) AS table, partition_id AS partition, key, ${NUMBER} AS number, original
       FROM (SELECT table_uuid, partition_id, part_name, query_id, arrayJoin(deduplication_block_ids) AS key
             FROM system.part_log
             WHERE ${this.isRecent} AND event_type = 'NewPart' AND error = 389 AND query_id IN ${this.inserts()}) AS skips
       LEFT JOIN (SELECT query_id, toUUIDOrZero(extract(logger_name, '([0-9a-f-]{36})[)]$')) AS table_uuid,
                         extract(message, '^Block with ID ([^ ]+)') AS key,
                         toUInt64OrZero(extract(message, 'already exists as part [^ ]+_([0-9]+)_[0-9]+;')) AS original
                  FROM system.text_log
                  WHERE ${this.isRecent} AND startsWith(message, 'Block with ID') AND query_id IN ${this.inserts()}) AS told
       USING (query_id, table_uuid, key) SETTINGS join_use_nulls = 0`,
    );
  }

  /** Every part, of any insert, that was given this block number in the table. */
  partsNumbered(table: string, number: number): Promise<{ keys: string[]; isStored: number }[] | undefined> {
    return this.read(
      `SELECT deduplication_block_ids AS keys, error = 0 AS isStored FROM system.part_log
       WHERE ${this.isRecent} AND event_type = 'NewPart' AND table_uuid = {table:UUID} AND ${NUMBER} = {number:UInt64}`,
      { table, number },
    );
  }

  private inserts(condition = '1'): string {
    return `(SELECT query_id FROM system.query_log WHERE ${this.isRecent} AND ${condition}
             AND startsWith(Settings['insert_deduplication_token'], {token:String}))`;
  }

  private read<Row>(query: string, parameters: Record<string, unknown> = {}): Promise<Row[] | undefined> {
    return this.clickhouse.rows<Row>(query, { ...parameters, token: this.tokenPrefix }).catch(unlessRefused);
  }
}

export interface SkippedPart {
  /** Its UUID. */
  readonly table: string;
  readonly partition: string;
  /** What the token came to, in this table and partition. */
  readonly key: string;
  /** The block number that it was given before it was skipped. */
  readonly number: number;
  /** That of the part which the table remembers for the key; 0 if the log does not say. */
  readonly original: number;
}

/** A new part is named `partition_number_number_level`. */
const NUMBER = "toUInt64OrZero(splitByChar('_', part_name)[-2])";
