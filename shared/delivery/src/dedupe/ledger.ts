import { type ClickHouse, quoteString, quoteTable, type Table, tokenize } from '@viewgate/clickhouse';
import { nativeColumns } from '@viewgate/columns';
import { Fault, type StreamConfig, shortHash } from '@viewgate/core';
import type { Sighting } from './decide.ts';

const COMMENT = 'viewgate dedupe ledger, format 1';
const SHORTEST_ERA_MS = 60_000;
const ENTRY_BYTES = 44;
const SYNC_SECONDS = 30;

/** Winners, column by column. A key's hash is split into two halves of two words each. */
export interface Winners {
  /** The columns may have room for more. */
  count: number;
  /** The time of the latest, or 0. */
  latest: number;
  readonly key: Uint32Array;
  readonly check: Uint32Array;
  readonly source: Float64Array;
  readonly offset: Float64Array;
  readonly item: Uint32Array;
  readonly time: Float64Array;
}

export function keyText(words: Uint32Array, at: number): string {
  return `${words[at]} ${words[at + 1]} ${words[at + 2]} ${words[at + 3]}`;
}

/** The table of the records that won their key, beside the stream's own table. It is the truth; memory only saves queries. */
export class Ledger {
  private readonly name: { database: string; table: string };
  private readonly sql: string;
  private readonly clickhouse: ClickHouse;

  constructor(
    clickhouse: ClickHouse,
    private readonly stream: StreamConfig,
    private readonly beside: Table,
  ) {
    this.name = { database: beside.database, table: `viewgate_ledger.${stream.group}` };
    this.sql = quoteTable(this.name);
    // Any replica of a Shared table may answer, and with this it first learns of every part.
    this.clickhouse = beside.engine.startsWith('Shared')
      ? clickhouse.with({ select_sequential_consistency: 1 })
      : clickhouse;
  }

  get server(): string {
    return this.clickhouse.url;
  }

  /** Whole numbers are Float64 here, as they are in the gateway: exact up to 2^53. */
  async createStatement(): Promise<string> {
    const columns =
      'key UInt64 CODEC(NONE), check UInt64 CODEC(NONE), source Float64, offset Float64, item UInt32, time Float64, era Int32';
    // Where the rows outlast a power loss, so must their keys.
    const syncs = this.beside.engineFull.match(/\b\w*fsync\w* = \w+/g);
    const settings = syncs ? ` SETTINGS ${syncs.join(', ')}` : '';
    return `CREATE TABLE IF NOT EXISTS ${this.sql} (${columns}) ENGINE = ${await this.engine()} PARTITION BY era ORDER BY key${settings} COMMENT ${quoteString(COMMENT)}`;
  }

  /** Waits for the winners that were written through other replicas. */
  async catchUp(): Promise<void> {
    if (!this.beside.engine.startsWith('Replicated')) return;
    await this.clickhouse
      .with({ receive_timeout: SYNC_SECONDS })
      .command(`SYSTEM SYNC REPLICA ${this.sql} LIGHTWEIGHT`);
  }

  async exists(): Promise<boolean> {
    const [found] = await this.clickhouse.rows<{ comment: string }>(
      'SELECT comment FROM system.tables WHERE database = {database:String} AND name = {table:String}',
      this.name,
    );
    if (!found || found.comment === COMMENT) return found !== undefined;
    const message = `${this.sql} is not a ledger in a format that this release can read.`;
    throw new Fault('setup', 'format-unknown', message, 'Run the release of viewgate that made it, or a later one.');
  }

  async count(): Promise<number> {
    const [row] = await this.clickhouse.rows<{ count: number }>(`SELECT count() AS count FROM ${this.sql}`);
    return row?.count ?? 0;
  }

  /** The first two words of every key. */
  async forEachKey(visit: (first: number, second: number) => void): Promise<void> {
    for await (const rows of this.clickhouse.fixedRows(`SELECT key FROM ${this.sql}`, 8)) {
      for (let at = 0; at < rows.byteLength; at += 8) visit(rows.getUint32(at, true), rows.getUint32(at + 4, true));
    }
  }

  /** The winners of the keys that start with these pairs of words, by `keyText`. */
  async lookUp(keys: Uint32Array): Promise<Map<string, Sighting[]>> {
    const found = new Map<string, Sighting[]>();
    const session = this.clickhouse.session();
    try {
      await session.command('CREATE TEMPORARY TABLE viewgate_keys (key UInt64) ENGINE = Memory');
      await session.insert('viewgate_keys', nativeColumns(keys.length / 2, [['key', 'UInt64', keys]]));
      const query = `SELECT key, check, source, offset, item, time FROM ${this.sql} WHERE key IN viewgate_keys`;
      for await (const rows of session.fixedRows(query, ENTRY_BYTES)) {
        for (let at = 0; at < rows.byteLength; at += ENTRY_BYTES) {
          const key = keyText(
            Uint32Array.from([0, 4, 8, 12], (word) => rows.getUint32(at + word, true)),
            0,
          );
          const [source, offset] = [rows.getFloat64(at + 16, true), rows.getFloat64(at + 24, true)];
          if (!found.has(key)) found.set(key, []);
          found
            .get(key)
            ?.push({ source, offset, item: rows.getUint32(at + 32, true), time: rows.getFloat64(at + 36, true) });
        }
      }
    } finally {
      await session.endSession();
    }
    return found;
  }

  /** One part, in the era of its latest record, so that it is there whole or not at all. Writing it twice is harmless. */
  async write(winners: Winners): Promise<void> {
    const { count, latest } = winners;
    if (count === 0) return;
    const era = Math.min(2 ** 31 - 1, Math.floor(latest / Math.max(this.stream.dedupe?.window ?? 0, SHORTEST_ERA_MS)));
    const rows = nativeColumns(count, [
      ['key', 'UInt64', winners.key.subarray(0, 2 * count)],
      ['check', 'UInt64', winners.check.subarray(0, 2 * count)],
      ['source', 'Float64', winners.source.subarray(0, count)],
      ['offset', 'Float64', winners.offset.subarray(0, count)],
      ['item', 'UInt32', winners.item.subarray(0, count)],
      ['time', 'Float64', winners.time.subarray(0, count)],
      ['era', 'Int32', new Int32Array(count).fill(era)],
    ]);
    // Keys that only one replica has would keep the others from taking over.
    const quorum = Object.entries(this.stream.settings).filter(([name]) => name.startsWith('insert_quorum'));
    const settings = Object.fromEntries(quorum.map(([name, value]) => [name, String(value)]));
    await this.clickhouse.with({ ...settings, async_insert: 0 }).insert(this.sql, rows);
  }

  /** Each era that could be over by `time`, with its latest record's time, oldest first. */
  erasBefore(time: number): Promise<{ era: number; latest: number }[]> {
    const era = Math.floor(time / Math.max(this.stream.dedupe?.window ?? 0, SHORTEST_ERA_MS));
    return this.clickhouse.rows(
      `SELECT era, max(time) AS latest FROM ${this.sql} WHERE era < ${era} GROUP BY era ORDER BY era`,
    );
  }

  dropEra(era: number): Promise<void> {
    return this.clickhouse.command(`ALTER TABLE ${this.sql} DROP PARTITION ${era}`);
  }

  /** ClickHouse Cloud makes a Shared table of a plain one by itself. */
  private async engine(): Promise<string> {
    const { engine, engineFull, identity, database } = this.beside;
    if (!engine.startsWith('Replicated')) return 'MergeTree';
    const [home] = await this.clickhouse.rows<{ engine: string }>(
      'SELECT engine FROM system.databases WHERE name = {database:String}',
      { database },
    );
    // A Replicated database chooses the path, and refuses one. Elsewhere the default path needs ON CLUSTER.
    if (home?.engine === 'Replicated') return 'ReplicatedMergeTree';
    const path = `${identity.replace(/^default:/, '')}_viewgate_ledger_${shortHash([this.stream.group])}`;
    const [, replica] = tokenize(engineFull).filter(({ kind }) => kind === 'string');
    return `ReplicatedMergeTree(${quoteString(path)}, ${quoteString(replica?.text ?? '{replica}')})`;
  }
}

/** Which of the shards' ledgers is the stream's: it stays where it is when shards are added or change places. */
export async function findLedger(ledgers: readonly Ledger[]): Promise<number | undefined> {
  const counts = await Promise.all(ledgers.map(async (ledger) => ((await ledger.exists()) ? ledger.count() : -1)));
  const most = Math.max(...counts);
  return most < 0 ? undefined : counts.indexOf(most);
}
