import { freshDatabase, stackAddresses } from '@viewgate/stack/testing';
import { afterAll, expect, test } from 'vitest';
import { ClickHouse, isFragile, obstaclesOf, pathsBelow, readGraph, subsetMayReachNewPartition } from '../src/index.ts';

const clickhouse = ClickHouse.connect({
  url: stackAddresses().clickhouse,
  database: 'default',
  request_timeout: 30_000,
});
afterAll(() => clickhouse.close());

const WINDOW = 'SETTINGS non_replicated_deduplication_window = 100';
const SOURCE =
  'CREATE TABLE src (id UInt32, ts DateTime, arrived DateTime DEFAULT now(), luck UInt32 DEFAULT rand()) ENGINE = Null;\n';

async function graphOf(sql) {
  const db = await freshDatabase();
  await db.sql(sql);
  return readGraph(clickhouse, `${db.name}.src`);
}

const intoDays = (select, columns = '') => `
  CREATE TABLE days (id UInt32, day Date ${columns}) ENGINE = MergeTree PARTITION BY day ORDER BY id ${WINDOW};
  CREATE MATERIALIZED VIEW days_mv TO days AS ${select};\n`;

test.each([
  [false, intoDays('SELECT id, toDate(ts) AS day FROM src WHERE ts < now()')],
  [false, intoDays('SELECT id, toDate(arrived) AS day FROM src')],
  [false, intoDays('SELECT s.id AS id, toDate(s.ts) AS day FROM (SELECT * FROM src WHERE ts < now()) AS s')],
  [false, intoDays('SELECT id, toDate(ts) AS day FROM src', 'DEFAULT today()')],
  [true, intoDays('SELECT id * 2 AS id FROM src', 'DEFAULT today()')],
  [true, intoDays('WITH now() AS a, a AS b SELECT id, toDate(b) AS day FROM src')],
  [true, intoDays('SELECT * FROM (SELECT id, today() AS day FROM src)')],
  [true, intoDays('SELECT id, toDate(luck % 100) AS day FROM src')],
  [
    true,
    `CREATE TABLE mid (id UInt32, day Date) ENGINE = Null;\nCREATE MATERIALIZED VIEW mid_mv TO mid AS SELECT id, today() AS day FROM src;${intoDays('SELECT * FROM mid')}`,
  ],
])('a partition key is unstable: %s, in %s', async (isUnstable, sql) => {
  expect(obstaclesOf(await graphOf(SOURCE + sql)).map(({ rule }) => rule)).toEqual(
    isUnstable ? ['unstable-partition'] : [],
  );
});

test.each([
  [false, 'SELECT id, toDate(ts) AS day FROM src WHERE id > 1'],
  [false, 'SELECT max(src.id) AS id, toDate(ts) AS day FROM src GROUP BY day'],
  [true, 'SELECT id, toDate(min(ts)) AS day FROM src GROUP BY id'],
  [true, 'SELECT id, toDate(ts) AS day FROM src LIMIT 1 BY id'],
  [true, 'SELECT id, toDate(ts) AS day FROM src ORDER BY id WITH FILL'],
])('fewer rows may reach a new partition: %s, in %s', async (may, select) => {
  expect(pathsBelow(await graphOf(SOURCE + intoDays(select))).map(subsetMayReachNewPartition)).toEqual([may]);
});

test.each([
  [false, ') ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY (id % 8, cityHash64(text)) TTL ts + INTERVAL 1 DAY'],
  [
    false,
    ', INDEX i lower(text) TYPE bloom_filter(0.01), PROJECTION p (SELECT id, count() GROUP BY id)) ENGINE = MergeTree ORDER BY id',
  ],
  [false, ') ENGINE = ReplacingMergeTree(ts) ORDER BY id'],
  [true, ') ENGINE = ReplacingMergeTree(ts, gone) ORDER BY id'],
  [true, ') ENGINE = CollapsingMergeTree(sign) ORDER BY id'],
  [true, ') ENGINE = MergeTree PARTITION BY toDate(text) ORDER BY id'],
  [true, ') ENGINE = MergeTree ORDER BY 8 % id'],
])('the engine can throw on a row: %s, in %s', async (can, rest) => {
  const { root } = await graphOf(`CREATE TABLE src (id UInt32, ts DateTime, text String, gone UInt8, sign Int8${rest}`);
  expect(isFragile(root)).toBe(can);
});

test('the server never runs a view that reads FROM another view, so it is not in the graph', async () => {
  const db = await freshDatabase();
  await db.sql(`${SOURCE}CREATE MATERIALIZED VIEW upper ENGINE = MergeTree ORDER BY id AS SELECT id FROM src;
    CREATE MATERIALIZED VIEW lower ENGINE = MergeTree ORDER BY id AS SELECT id FROM upper;
    INSERT INTO src (id) SETTINGS async_insert = 0 VALUES (1)`);
  expect([await db.count('upper'), await db.count('lower')]).toEqual([1, 0]);
  expect((await readGraph(clickhouse, `${db.name}.src`)).views.map(({ table }) => table)).toEqual(['upper']);
});
