import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { findingsOf, WINDOW } from './check-harness.ts';

const PAIRS = '(SELECT k, v, count() AS c, max(v) AS hi FROM src GROUP BY k, v)';

/** What `check` must say of each view into a SummingMergeTree, and its SELECT. */
const VIEWS: [string, string][] = [
  ['error per-block-filter', `SELECT k, count() AS n FROM ${PAIRS} GROUP BY k`],
  ['error per-block-filter', `SELECT k, countIf(c > 1) AS n FROM ${PAIRS} GROUP BY k`],
  ['error per-block-filter', 'SELECT k, sum(v) AS n FROM (SELECT DISTINCT k, v FROM src) GROUP BY k'],
  ['error per-block-filter', 'SELECT * FROM (SELECT k, count() AS n FROM src GROUP BY k) WHERE n > 10'],
  ['error narrowing-cast', 'SELECT k, 1 AS n FROM src'],
  ['warning narrowing-cast', 'SELECT k, v > 5 AS n FROM src'],
  ['warning target-key', 'SELECT k, v AS user_id, toUInt64(1) AS n FROM src'],
  ['error join', 'SELECT k, toUInt64(1) AS n FROM src RIGHT JOIN dim USING k'],
  [
    'warning join',
    'SELECT k, sum(v) AS n FROM src JOIN (SELECT k, count() AS c FROM dim GROUP BY k) AS d USING k WHERE c > 1 GROUP BY k',
  ],
  [
    '',
    `SELECT k, sum(c) AS n, sumIf(c, v > 1) AS m, maxSimpleState(hi) AS top, uniqState(v) AS u FROM ${PAIRS} GROUP BY k`,
  ],
  ['', 'SELECT * FROM (SELECT k, count() AS n FROM src GROUP BY k) WHERE k > 10 AND n > 0'],
  ['', 'SELECT k, toUInt64(v) AS paid FROM src'],
];

test('finds the sums that come out wrong once rows fall into several blocks, and no others', async () => {
  const db = await freshDatabase();
  const views = VIEWS.map(
    ([, select], at) => `CREATE MATERIALIZED VIEW mv${at} ENGINE = SummingMergeTree ORDER BY k ${WINDOW} AS ${select}`,
  );
  const tables = ['src', 'dim'].map(
    (name) => `CREATE TABLE ${name} (k UInt32, v UInt32) ENGINE = MergeTree ORDER BY k ${WINDOW}`,
  );
  await db.sql([...tables, ...views].join(';\n'));
  const findings = (await findingsOf(db)).filter(({ severity }) => severity !== 'info');
  const about = (at: number) => findings.filter(({ object }) => object === `${db.name}.mv${at}`);
  const said = VIEWS.map(([, select], at) => [
    about(at)
      .map(({ severity, rule }) => `${severity} ${rule}`)
      .join(),
    select,
  ]);
  expect(said).toEqual(VIEWS);

  // The sum does wrap round, and no longer after the fix.
  const total = async () => {
    await db.sql('TRUNCATE TABLE mv4;\nINSERT INTO src SELECT 1, rand() FROM numbers(300);\nOPTIMIZE TABLE mv4 FINAL');
    return Number(await db.sql('SELECT sum(n) FROM mv4'));
  };
  expect(await total()).toBe(300 - 256);
  await db.sql(about(4)[0]!.fix);
  expect(await total()).toBe(300);
});
