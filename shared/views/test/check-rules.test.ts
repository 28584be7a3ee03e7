import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { findingsOf, WINDOW } from './check-harness.ts';

const COLUMNS = 'ts DateTime, k UInt32, v UInt32, s LowCardinality(String), sign Int8';
const table = (name: string, columns: string, engine = 'MergeTree ORDER BY k') =>
  `CREATE TABLE ${name} (${columns}) ENGINE = ${engine} ${WINDOW};\n`;
const view = (select: string, name = 'mv', to = 'dst') => `CREATE MATERIALIZED VIEW ${name} TO ${to} AS ${select};\n`;
const pipe = (columns: string, select: string, engine?: string) => table('dst', columns, engine) + view(select);
const nulls = (count: number, select: (at: number) => string) =>
  Array.from(
    { length: count },
    (_, at) => `CREATE TABLE t${at} (k UInt32) ENGINE = Null;\n${view(select(at), `mv${at}`, `t${at}`)}`,
  ).join('');
const DIM = `${table('dim', 'k UInt32, name String')}INSERT INTO dim VALUES (1, 'one'), (2, 'two');\n`;
const KN = 'k UInt32, n UInt64';
const SUMMING = 'SummingMergeTree ORDER BY k';
const AGGREGATING = 'AggregatingMergeTree ORDER BY k';
const UNIQ = 'k UInt32, n AggregateFunction(uniq, UInt32)';
// The server refuses such a view unless the column comes after it.
const misfit = (select: string) =>
  `${pipe('k UInt32', select, AGGREGATING)}ALTER TABLE dst ADD COLUMN n AggregateFunction(uniq, UInt32)`;
const COUNT = 'SELECT k, count() AS n FROM src GROUP BY k';
const ROWS = "INSERT INTO src VALUES (now(), 1, 5, 'a', 1), (now(), 3, 6, 'b', 1)";

async function load(ddl: string, engine?: string) {
  const db = await freshDatabase();
  await db.sql(table('src', COLUMNS, engine) + ddl, { allow_materialized_view_with_bad_select: 1 });
  return db;
}

/** What is expected, as severity, rule, object and kind of fix; the DDL; and the source's engine. */
const FAULTY: [string, string, string?][] = [
  ['warning join mv sql', DIM + pipe('k UInt32, name String', 'SELECT k, name FROM src LEFT JOIN dim USING k')],
  ['warning join mv advice', DIM + pipe('k UInt32', 'SELECT k FROM src WHERE k IN (SELECT k FROM dim)')],
  ['error self-join mv sql', pipe(KN, 'SELECT a.k AS k, b.v AS n FROM src a JOIN src b ON a.k = b.v')],
  ['error window-function mv sql', pipe(KN, 'SELECT * FROM (SELECT k, row_number() OVER (ORDER BY ts) AS n FROM src)')],
  ['error per-block-order mv sql', pipe(KN, 'SELECT k, v AS n FROM src ORDER BY v DESC LIMIT 10')],
  ['error per-block-order mv sql', pipe(KN, 'SELECT k, v AS n FROM src ORDER BY k WITH FILL')],
  ['error per-block-filter mv sql', pipe(KN, `${COUNT} HAVING n > 10`, SUMMING)],
  ['warning fan-out src advice', nulls(7, () => 'SELECT k FROM src')],
  ['warning deep-cascade mv3 advice', nulls(4, (at) => `SELECT k FROM ${at ? `t${at - 1}` : 'src'}`)],
  ['error never-runs mv advice', pipe(KN, 'SELECT k, v AS n FROM src UNION ALL SELECT v, 0 FROM src')],
  ['error never-runs mv1 sql', nulls(2, (at) => `SELECT k FROM ${at ? 'mv0' : 'src'}`)],
  ['error replacing-source mv sql', pipe(KN, COUNT, SUMMING), 'ReplacingMergeTree ORDER BY k'],
  [
    'error replacing-source mv sql',
    pipe(KN, 'SELECT k, v AS n FROM src', SUMMING),
    'CollapsingMergeTree(sign) ORDER BY k',
  ],
  ['error target-key mv swap', pipe(`${KN}, s String`, 'SELECT k, s, count() AS n FROM src GROUP BY ALL', SUMMING)],
  [
    'error target-key mv swap',
    pipe(
      'h DateTime, n UInt64',
      'SELECT toStartOfHour(ts) AS h, count() AS n FROM src GROUP BY 1',
      'SummingMergeTree ORDER BY toDate(h)',
    ),
  ],
  ['error state-function mv sql', misfit('SELECT k, uniq(v) AS n FROM src GROUP BY k')],
  ['error state-function mv sql', misfit('SELECT k, sumIfState(v, v > 1) AS n FROM src GROUP BY k')],
  ['error state-function mv sql', misfit('SELECT k, v AS n FROM src')],
  [
    'error state-function mv sql',
    pipe('k UInt32, n SimpleAggregateFunction(sum, UInt64)', 'SELECT k, max(v) AS n FROM src GROUP BY k', AGGREGATING),
  ],
  [
    'error prefer-aggregating mv swap',
    pipe(`${KN}, c UInt64`, 'SELECT k, uniq(s) AS n, count() AS c FROM src GROUP BY k', SUMMING),
  ],
  ['error prefer-aggregating mv sql', pipe(KN, COUNT, AGGREGATING)],
  ['warning prefer-aggregating mv swap', pipe('k UInt32, n Float64', 'SELECT k, avg(v) AS n FROM src GROUP BY k')],
  ['error unmatched-column mv sql', pipe(KN, 'SELECT k, count() FROM src GROUP BY k', SUMMING)],
  ['warning unmatched-column mv sql', pipe(KN, 'SELECT k FROM src')],
  ['error narrowing-cast mv sql', pipe('k UInt32, v UInt8', 'SELECT k, v FROM src')],
  ['error narrowing-cast mv sql', pipe('k UInt16', 'SELECT k FROM src')],
  [
    'error no-dedup-window dst sql',
    `CREATE TABLE dst (k UInt32) ENGINE = MergeTree ORDER BY k;\n${view('SELECT k FROM src')}`,
  ],
  ['warning small-dedup-window src sql', 'ALTER TABLE src MODIFY SETTING non_replicated_deduplication_window = 10'],
  [
    'error unstable-partition mv advice',
    pipe(
      'k UInt32, d Date',
      'SELECT k, d FROM (SELECT k, today() AS d FROM src)',
      'MergeTree PARTITION BY d ORDER BY k',
    ),
  ],
  ['info no-fsync src sql', ''],
  ['info prefer-projection mv sql', pipe('k UInt32, v UInt32', 'SELECT k, v FROM src', 'MergeTree ORDER BY v')],
  ['info prefer-route src advice', nulls(2, (at) => `SELECT k FROM src WHERE s = 'kind${at}'`)],
  ['info mergeable-views src advice', nulls(2, (at) => `SELECT k FROM src WHERE v > ${at} GROUP BY k`)],
  ['error duplicate-view mv2 sql', pipe(KN, COUNT, SUMMING) + view(COUNT, 'mv2')],
  [
    'error broken-view mv advice',
    `${DIM}${pipe('k UInt32', 'SELECT k FROM src WHERE k IN (SELECT k FROM dim)')}DROP TABLE dim`,
  ],
];

test.for(FAULTY)('finds, and mends: %s (%#)', async ([expected, ddl, engine]) => {
  const [severity, rule, object, fixKind] = expected.split(' ');
  const db = await load(ddl, engine);
  const findings = await findingsOf(db);
  const finding = findings.find((candidate) => candidate.rule === rule);
  expect(finding).toMatchObject({ severity, object: `${db.name}.${object}`, fixKind });
  expect(findings.filter((other) => other !== finding && other.severity !== 'info')).toEqual([]);
  if (!finding || fixKind === 'advice') return;

  const [create, select] = finding.fix.split('\n').slice(1);
  await db.sql(fixKind === 'sql' ? finding.fix : `${create}\nDROP VIEW mv;\n${view(select ?? '', 'mv', 'dst_new')}`);
  expect((await findingsOf(db)).filter((other) => other.rule === rule || other.severity !== 'info')).toEqual([]);
  await db.sql(ROWS);
});

test("gives a JOIN's size, and a dictGet form with the same rows", async () => {
  const select =
    'SELECT a.k AS k, a.v + 1 AS v, upper(d.name) AS name FROM src a JOIN dim d ON d.k = a.k WHERE a.v > 0';
  const db = await load(DIM + pipe('k UInt32, v UInt64, name String', select));
  const join = (await findingsOf(db)).find(({ rule }) => rule === 'join');
  expect(join?.message).toContain(`${db.name}.dim (2 rows, `);
  expect(join?.fix).toContain('dictGet(');
  await db.sql(`${ROWS};\n${join?.fix}\n${ROWS}`, { deduplicate_insert: 'disable' });
  expect(await db.sql('SELECT * FROM dst')).toBe('1\t6\tONE\n1\t6\tONE');
});

const SOUND: [string, string, string?][] = [
  [
    'counts, sums and wrappers',
    pipe(
      'k UInt64, s Nullable(String), n UInt64, big UInt32, t Int64',
      'SELECT k, s, count() AS n, countIf(v > 9) AS big, sum(v) - sum(sign) AS t FROM src GROUP BY 1, 2 HAVING n > 0',
      'MergeTree ORDER BY k',
    ),
  ],
  [
    'small results of wide types',
    pipe(
      'k UInt32, q UInt32, r UInt8, l UInt32, f UInt8',
      "SELECT k, intDiv(v, k) AS q, v % 100 AS r, length(s) AS l, if(v > 1, 2, 3) AS f FROM src WHERE s != ' JOIN x OVER () LIMIT 1' ORDER BY k",
    ),
  ],
  [
    'states and simple aggregates',
    pipe(
      `${UNIQ}, c SimpleAggregateFunction(sum, UInt64), hi SimpleAggregateFunction(max, UInt32), q AggregateFunction(quantiles(0.5, 0.9), UInt32), u AggregateFunction(uniq, String)`,
      'SELECT k, uniqStateIf(v, v > 0) AS n, count() AS c, max(v) AS hi, quantilesState(0.5, 0.9)(v) AS q, uniqState(s) AS u FROM src GROUP BY ALL',
      AGGREGATING,
    ),
  ],
  [
    'keys that decide other keys, through a CTE',
    pipe(
      'h DateTime, d Date, s String, n UInt64',
      'WITH c AS (SELECT *, toStartOfHour(ts) AS h FROM src) SELECT h, toDate(ts) AS d, s, sum(v) * 2 AS n FROM c GROUP BY h, d, s',
      'SummingMergeTree PARTITION BY toYYYYMM(d) ORDER BY (h, cityHash64(s))',
    ),
  ],
  [
    'sums weighed by the sign',
    pipe('k UInt32, n Int64, t Int64', 'SELECT k, sum(sign) AS n, sum(v * sign) AS t FROM src GROUP BY k', SUMMING),
    'CollapsingMergeTree(sign) ORDER BY k',
  ],
  [
    'uniq over a Replacing source',
    pipe(UNIQ, 'SELECT k, uniqState(v) AS n FROM src GROUP BY k', AGGREGATING),
    'ReplacingMergeTree ORDER BY k',
  ],
  [
    'the latest row',
    pipe(
      'k UInt32, at DateTime, last UInt32',
      'SELECT k, max(ts) AS at, argMax(v, ts) AS last FROM src GROUP BY k',
      'ReplacingMergeTree(at) ORDER BY k',
    ),
  ],
  [
    'views that each fill a column',
    pipe(`${KN}, m UInt64, note String DEFAULT ''`, `${COUNT}`, SUMMING) +
      view('SELECT k, sum(v) AS m FROM src GROUP BY k', 'mv2'),
  ],
  [
    'a Join table',
    `CREATE TABLE j (k UInt32, n UInt64) ENGINE = Join(ANY, LEFT, k);\n${pipe(KN, 'SELECT k, n FROM src ANY LEFT JOIN j USING k')}`,
  ],
];

test.for(SOUND)('says nothing of %s', async ([, ddl, engine]) => {
  const findings = await findingsOf(await load(ddl, engine));
  expect(findings.filter(({ rule }) => rule !== 'no-fsync' && rule !== 'altered-view')).toEqual([]);
});

test('warns of altered views only on a server where that changes their key', async () => {
  const db = await load(`${pipe(KN, COUNT, SUMMING)}ALTER TABLE mv MODIFY COMMENT 'altered'`);
  const isOld = (await db.sql('SELECT version()')).startsWith('26.3.');
  expect((await findingsOf(db)).some(({ rule }) => rule === 'altered-view')).toBe(isOld);
});
