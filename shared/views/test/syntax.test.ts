import { ClickHouse, quoteName, quoteString } from '@viewgate/clickhouse';
import { createDatabase, type Database } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  aggregatesOf,
  expressionsOf,
  parseSelect,
  relationsOf,
  type Select,
  sqlOf,
  tablesReadBy,
} from '../src/syntax/index.ts';

let db: Database;
let clickhouse: ClickHouse;

beforeAll(async () => {
  db = await createDatabase(stackAddresses().clickhouse, uniqueName());
  await db.sql(`CREATE TABLE t (ts DateTime, k UInt32, v Int64, s String, tags Array(String)) ENGINE = Memory;
    CREATE TABLE r (k UInt32, name String) ENGINE = Memory;
    INSERT INTO t VALUES (1700000000, 7, -3, 'a,b', ['x', 'y']);`);
  clickhouse = ClickHouse.connect({ url: db.url, database: db.name, request_timeout: 30_000 });
});
afterAll(() => Promise.all([db.drop(), clickhouse.close()]));

const parse = async (sql: string) => (await parseSelect(clickhouse, sql.replaceAll('$.', `${db.name}.`))) as Select;

test.each(['day, k', '1, 2', 'ALL', 'toDate(ts), k'])('GROUP BY %s gives the same keys', async (keys) => {
  const select = await parse(`SELECT toDate(ts) AS day, k, COUNT(DISTINCT s) AS n FROM $.t GROUP BY ${keys}`);
  expect(select.groupBy.map((key) => sqlOf(key))).toEqual(['toDate(ts)', 'k']);
  expect(aggregatesOf(...select.outputs.map((output) => output.expression)).map(({ name }) => name)).toEqual([
    'uniqExact',
  ]);
});

test('follows columns through CTEs, stars and ARRAY JOIN', async () => {
  const select = await parse(`WITH c AS (SELECT *, v + 1 AS w, now() AS seen FROM $.t)
    SELECT w * 2 AS x, toDate(seen) AS day, tag FROM c ARRAY JOIN tags AS tag`);
  expect(select.outputs.map(({ name, expression }) => [name, sqlOf(expression), expression.type])).toEqual([
    ['x', '(v + 1) * 2', 'Int64'],
    ['day', 'toDate(now())', 'Date'],
    ['tag', 'arrayJoin(tags)', 'String'],
  ]);
});

test('finds joins, windows, limits and the tables of subqueries', async () => {
  const select = await parse(`SELECT name, sum(v) OVER (ORDER BY ts) AS running FROM $.t ANY LEFT JOIN $.r USING k
    WHERE k > 0 AND v != 1 ORDER BY ts LIMIT 1 BY k LIMIT 5`);
  expect(select).toMatchObject({ hasLimit: true, hasLimitBy: true, isBasic: false });
  expect(select.filters).toHaveLength(2);
  expect(relationsOf(select).find(({ kind }) => kind === 'join')).toMatchObject({
    side: 'LEFT',
    strictness: 'ANY',
    conditions: [{ arguments: [{ table: { name: `${db.name}.t` } }, { table: { name: `${db.name}.r` } }] }],
  });
  expect(expressionsOf(select).filter((part) => part.kind === 'call' && part.role === 'window')).toHaveLength(1);
  const scalar = await parse('SELECT has((SELECT groupArray(k) FROM $.r), k) AS known FROM $.t');
  expect(tablesReadBy(scalar)).toEqual([`${db.name}.t`, `${db.name}.r`]);
});

test.each([
  "arrayMap((x, y) -> concat(x, y, 'Array_[UInt64_1]'), tags, tags)",
  'k IN (7, 8) AND NOT v IN (-3) OR v - -1 > 0.5',
  'k IN (7)',
  "if(true, 2., -1e100) + length([1, NULL]) + toDecimal32('1.5', 2)::Float64",
  "CASE WHEN s LIKE '%,%' THEN ts + INTERVAL 1 DAY ELSE toDateTime('2020-01-01 00:00:00') END",
  'quantilesIf(0.5, 0.9)(v, k > 1)',
  'any(nullIf(k, 7)) RESPECT NULLS',
  "(k, s).2 || tags[1] || map('a', 'b')['a']",
])('prints %s back with the same value and type', async (expression) => {
  const { outputs } = await parse(`SELECT ${expression} AS x FROM $.t`);
  const evaluate = (sql: string) => db.sql(`SELECT ${sql} AS x, toTypeName(x) FROM t`);
  expect(await evaluate(outputs.map((output) => sqlOf(output.expression)).join())).toBe(await evaluate(expression));
});

test('no name or string can pass for a part of the tree', async () => {
  const pieces = [
    '\n  LIMIT\n',
    ', result_type: X',
    ', constant_value_type: Y',
    ' JOIN ',
    "'",
    '`',
    '\\',
    'é',
    ' ',
    '$&',
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => `n${parts.join('')}`);
  await fc.assert(
    fc.asyncProperty(text, text, async (name, string) => {
      const column = quoteName(name);
      const select = await parse(
        `SELECT ${column} FROM (SELECT concat(s, ${quoteString(string)}) AS ${column} FROM $.t)`,
      );
      expect(select).toMatchObject({ outputs: [{ name, expression: { type: 'String' } }], hasLimit: false });
      const [printed] = select.outputs.map(({ expression }) => sqlOf(expression));
      expect(await db.rows(`SELECT ${printed} AS x FROM t`)).toEqual([{ x: `a,b${string}` }]);
    }),
    { seed: 7, numRuns: 40 },
  );
});
