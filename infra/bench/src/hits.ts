import { readFileSync } from 'node:fs';
import { type Database, execute } from '@viewgate/stack';
import type { Bench, Figures, Workload } from './bench.ts';

const SCHEMA = readFileSync(new URL('../speed/schema.sql', import.meta.url), 'utf8');
const EVENTS = readFileSync(new URL('../speed/events.sql', import.meta.url), 'utf8');
const TYPED_EVENTS = `SELECT * REPLACE (
  parseDateTime64BestEffort(ts, 3, 'UTC') AS ts, toUInt64(user_id) AS user_id, toUInt16(status) AS status,
  toLowCardinality(route) AS route, toLowCardinality(country) AS country) FROM (${EVENTS})`;
const CHECKSUM = 'sum(cityHash64(ts, tenant, user_id, route, country, status, duration_ms, bytes, trace_id))';
const PIECE_ROWS = 500_000;

export interface HitsOptions {
  readonly rows?: number;
  /** One row in this many has a duration of zero, on which `transfer_rates_mv` throws. */
  readonly poisonEvery?: number;
  /** Whether the run ends with that view mended and its letters replayed. */
  readonly replayed?: boolean;
}

/** JSON messages of about 180 bytes, into one table with three views. */
export class Hits implements Workload {
  readonly name: string;
  readonly rows: number;
  readonly schema: string = SCHEMA;
  readonly table = 'hits';
  readonly #poisonEvery: number;
  readonly #replayed: boolean;

  constructor(
    protected readonly bench: Bench,
    { rows = bench.rows, poisonEvery = 0, replayed = false }: HitsOptions = {},
  ) {
    this.name = `hits_${rows}_${poisonEvery}`;
    this.rows = rows;
    this.#poisonEvery = poisonEvery;
    this.#replayed = replayed;
  }

  messages(): AsyncIterable<Buffer> {
    return this.#pieces(EVENTS, 'JSONEachRow');
  }

  nativeBlocks(): AsyncIterable<Buffer> {
    return this.#pieces(TYPED_EVENTS, 'Native');
  }

  async actual(database: Database): Promise<Figures> {
    const query = `SELECT toString((SELECT count() FROM hits)) AS hits_rows,
      toString((SELECT ${CHECKSUM} FROM hits)) AS hits_checksum,
      toString((SELECT countMerge(hits) FROM route_minutes)) AS route_minutes_hits,
      toString((SELECT count() FROM transfer_rates)) AS transfer_rates_rows,
      toString((SELECT count() FROM server_errors)) AS server_errors_rows`;
    return JSON.parse(await database.sql(query, { default_format: 'JSONEachRow' }));
  }

  async expected(): Promise<Figures> {
    const query = `SELECT toString(count()) AS hits_rows, toString(${CHECKSUM}) AS hits_checksum,
      hits_rows AS route_minutes_hits,
      toString(countIf(duration_ms > 0 OR ${this.#replayed})) AS transfer_rates_rows,
      toString(countIf(status >= 500)) AS server_errors_rows
      FROM (${TYPED_EVENTS})`;
    return JSON.parse((await this.#select(query, 'JSONEachRow', 0, this.rows)).toString());
  }

  async *#pieces(query: string, format: string): AsyncIterable<Buffer> {
    for (let first = 0; first < this.rows; first += PIECE_ROWS) {
      yield await this.#select(query, format, first, Math.min(PIECE_ROWS, this.rows - first));
    }
  }

  #select(query: string, format: string, first: number, rows: number): Promise<Buffer> {
    return execute(this.bench.stack.clickhouse, query, {
      default_format: format,
      max_block_size: PIECE_ROWS,
      param_first: first,
      param_rows: rows,
      param_poison_every: this.#poisonEvery,
    });
  }
}
