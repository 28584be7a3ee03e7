import type { Message } from '@viewgate/core';

export const TOPIC = 'hits';
export const PARTITIONS = 4;
export const BATCH_ROWS = 4_000;
/** The table is cut by offset, so that what has been counted can be dropped. */
export const OFFSETS_A_SLICE = 2_000_000;

/** Every batch is the same, so a row is known by its place in Kafka. */
export const SCHEMA = `
  CREATE TABLE hits (
    lane UInt8, position UInt64, ts DateTime64(3, 'UTC'), tenant UInt32, user_id UInt64, route LowCardinality(String),
    status UInt16, duration_ms UInt32, bytes UInt32, trace_id String
  ) ENGINE = MergeTree PARTITION BY intDiv(position, ${OFFSETS_A_SLICE}) ORDER BY (lane, position)
  SETTINGS old_parts_lifetime = 10;
  CREATE TABLE totals (lane UInt8, n UInt64, positions UInt64, squares UInt64) ENGINE = SummingMergeTree ORDER BY lane;
  CREATE MATERIALIZED VIEW totals_mv TO totals AS ${tallyOf('hits')};
  CREATE TABLE routes (route LowCardinality(String), n UInt64, speed UInt64) ENGINE = SummingMergeTree ORDER BY route;
  CREATE MATERIALIZED VIEW routes_mv TO routes AS
  SELECT route, count() AS n, sum(intDiv(bytes, duration_ms)) AS speed FROM hits GROUP BY route`;

/** With the sums, a lost block and a doubled one cannot cancel out. */
export function tallyOf(rows: string): string {
  return `SELECT lane, count() AS n, sum(position) AS positions, sum(position * position) AS squares FROM ${rows} GROUP BY lane`;
}

/** JSON of about 170 bytes each. */
export function batchOfMessages(): Message[] {
  const timestamp = Date.now();
  return Array.from({ length: BATCH_ROWS }, (_, index) => {
    const spread = Math.imul(index + 1, 0x9e3779b1) >>> 0;
    const hit = {
      ts: new Date(timestamp + index).toISOString(),
      tenant: spread % 500,
      user_id: spread % 2_000_000,
      route: `/api/v1/resource-${spread % 40}`,
      status: spread % 100 === 0 ? 500 : 200,
      duration_ms: 1 + (spread % 900),
      bytes: spread % 200_000,
      trace_id: spread.toString(16).padStart(16, '0'),
    };
    return { key: null, value: Buffer.from(JSON.stringify(hit)), headers: [], timestamp };
  });
}

export function configOf(brokers: readonly string[], url: string, database: string): object {
  const columns = { lane: { kafka: 'partition' }, position: { kafka: 'offset' } };
  return {
    kafka: { brokers },
    clickhouse: { url, database },
    http: { port: 0 },
    streams: { hits: { topic: TOPIC, table: 'hits', columns } },
  };
}
