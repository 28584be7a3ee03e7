import { readFileSync } from 'node:fs';
import type { Bench } from './bench.ts';
import { contentOf, type Dataset, type Figure, Workload } from './workload.ts';

const SCHEMA = readFileSync(new URL('../speed/schema.sql', import.meta.url), 'utf8');
const EVENTS = readFileSync(new URL('../speed/events.sql', import.meta.url), 'utf8');
export const HITS_TABLE = SCHEMA.slice(0, SCHEMA.indexOf(';\n') + 2);
export const HITS_COLUMNS = 'ts, tenant, user_id, route, country, status, duration_ms, bytes, trace_id';
const ROLLED_UP_BY = ['tenant', 'country', 'status', 'route'];

export interface HitsOptions {
  /** One row in this many has a duration of zero, on which `transfer_rates_mv` throws. */
  readonly poisonEvery?: number;
  /** Whether the run ends with that view mended and its letters replayed. */
  readonly replayed?: boolean;
  readonly views?: 0 | 3 | 7;
  /** Changes to the events, as `expression AS column`. */
  readonly replace?: string;
  /** Which of the events end up in the table. */
  readonly landing?: string;
}

/** Requests to an API: JSON messages of about 180 bytes, into one table with three views. */
export function hitsDataset({
  poisonEvery = 0,
  replayed = false,
  views = 3,
  replace,
  landing = 'true',
}: HitsOptions = {}): Dataset {
  const plain = EVENTS.replaceAll('{poison_every:UInt64}', String(poisonEvery));
  const events = replace ? `SELECT * REPLACE (${replace}) FROM (${plain})` : plain;
  const source = `SELECT * REPLACE (
    parseDateTime64BestEffort(ts, 3, 'UTC') AS ts, toUInt64(user_id) AS user_id, toUInt16(status) AS status,
    toLowCardinality(route) AS route, toLowCardinality(country) AS country) FROM (${events})`;
  const rollUps = views === 7 ? ROLLED_UP_BY : [];
  const figures: Record<string, Figure> = {
    ...contentOf('hits', HITS_COLUMNS, landing),
    ...(views > 0 && {
      route_minutes_hits: { actual: 'SELECT countMerge(hits) FROM route_minutes', expected: `countIf(${landing})` },
      ...contentOf('transfer_rates', 'ts, tenant', `${landing} AND (duration_ms > 0 OR ${replayed})`),
      ...contentOf('server_errors', 'ts, route, trace_id', `${landing} AND status >= 500`),
    }),
  };
  for (const column of rollUps) {
    figures[`by_${column}_hits`] = { actual: `SELECT sum(hits) FROM by_${column}`, expected: `countIf(${landing})` };
  }
  const schema = [views > 0 ? SCHEMA : HITS_TABLE, ...rollUps.map(rollUpBy)].join('\n');
  return { table: 'hits', schema, source, events, figures };
}

function rollUpBy(column: string): string {
  return `CREATE MATERIALIZED VIEW by_${column} ENGINE = SummingMergeTree ORDER BY (minute, ${column}) AS
SELECT toStartOfMinute(ts) AS minute, ${column}, count() AS hits FROM hits GROUP BY minute, ${column};\n`;
}

export class Hits extends Workload {
  constructor(bench: Bench, { rows = bench.rows, ...options }: HitsOptions & { readonly rows?: number } = {}) {
    super(bench, { dataset: hitsDataset(options), rows });
  }
}
