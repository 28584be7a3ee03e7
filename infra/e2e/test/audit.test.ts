import { eventually } from '@viewgate/stack/testing';
import { auditPeriodically } from '@viewgate/views';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { deliver, delivered, expectAudit, hop, hopsOf, nextSecond, now, verdictsOf } from './audits.ts';
import { events, MEND_A, range, SOURCE, STANDARD, view } from './graphs.ts';
import { backfill, stopAt } from './rebuilds.ts';

const COLUMNS = 'id UInt32, ts DateTime, k UInt8, v UInt32';
const PLAIN = 'MergeTree ORDER BY (ts, id)';
const TIMED = `CREATE TABLE src (${COLUMNS}) ENGINE = ${PLAIN};\n`;
const timed = (ids, timeOf) => ids.map((id) => ({ id, ts: timeOf(id), k: id % 20, v: 1 + (id % 9) }));
const copy = (name, from, where = '1') => hop(name, COLUMNS, PLAIN, `SELECT id, ts, k, v FROM ${from} WHERE ${where}`);

const ENGINES = [
  TIMED,
  copy('copy', 'src'),
  copy('few', 'src', 'k = 3'),
  hop(
    'minutes',
    'm DateTime, k UInt8, n UInt64, v UInt64, f Float64, u UInt64',
    'SummingMergeTree ORDER BY (m, k)',
    'SELECT toStartOfMinute(ts) AS m, k, count() AS n, sum(v) AS v, sum(id / 7) AS f, uniq(id % 5) AS u FROM src GROUP BY m, k',
  ),
  hop(
    'days',
    'day Date, n UInt64, parts UInt64',
    'SummingMergeTree ORDER BY day',
    'SELECT toDate(m) AS day, sum(n) AS n, count() AS parts FROM minutes GROUP BY day',
  ),
  hop(
    'states',
    `k UInt8, n AggregateFunction(count), u AggregateFunction(uniq, UInt32), a AggregateFunction(avg, UInt32),
     q AggregateFunction(quantile(0.9), UInt32), top SimpleAggregateFunction(max, UInt32)`,
    'AggregatingMergeTree ORDER BY k',
    `SELECT k, countState() AS n, uniqState(id) AS u, avgState(v) AS a, quantileState(0.9)(v) AS q, max(id) AS top FROM src GROUP BY k`,
  ),
  hop('latest', 'k UInt8, id UInt32, v UInt32', 'ReplacingMergeTree(id) ORDER BY k', 'SELECT k, id, v FROM src'),
  hop(
    'live',
    'id UInt32, sign Int8',
    'CollapsingMergeTree(sign) ORDER BY id',
    'SELECT intDiv(id, 2) AS id, 1 AS sign FROM src WHERE k = 0',
  ),
  hop('groups', 'k UInt8, n UInt64', 'MergeTree ORDER BY k', 'SELECT k, count() AS n FROM src GROUP BY k'),
  hop(
    'both',
    'k UInt8, odd UInt64, even UInt64',
    'SummingMergeTree ORDER BY k',
    'SELECT k, count() AS odd FROM src WHERE v % 2 = 1 GROUP BY k',
  ),
  'CREATE MATERIALIZED VIEW even_mv TO both AS SELECT k, 1 AS even FROM src WHERE v % 2 = 0;',
].join('');

describe.concurrent('the share of rows passed', () => {
  test('a wrong WHERE at the second of eight hops is named by the command, until the window has passed it', async (t) => {
    const sql =
      TIMED +
      range(8, 1)
        .map((n) => copy(`h${n}`, n === 1 ? 'src' : `h${n - 1}`))
        .join('');
    const s = await delivered(
      t,
      { sql },
      timed(range(1000), () => now()),
    );
    await nextSecond();
    await s.sql('ALTER TABLE h2_mv MODIFY QUERY SELECT id, ts, k, v FROM $db.h1 WHERE k >= 3');
    await nextSecond();
    const since = now() * 1000;
    await deliver(
      s,
      timed(range(1000, 1000), () => now()),
    );

    const { exitCode, stdout } = await s.cli('audit', '--json');
    const { hops, first } = JSON.parse(stdout);
    expect({ exitCode, first, hops: hops.length }).toEqual({ exitCode: 1, first: `${s.db.name}.h2_mv`, hops: 9 });
    expect(hops.filter(({ ok }) => !ok)).toMatchObject([
      { view: first, share: 0.85, findings: [{ kind: 'share-changed', period: {} }] },
    ]);
    await expectAudit(s, {}, { since });
  });

  test('a wrong WHERE shows in an aggregate, with no time column, and beside a join', async (t) => {
    const sums = (where) => `SELECT k, count() AS n FROM $db.src WHERE ${where} GROUP BY k`;
    const joined = (where) => `SELECT id FROM $db.src INNER JOIN $db.kinds USING k WHERE ${where}`;
    const sql = [
      `${TIMED}CREATE TABLE kinds ENGINE = MergeTree ORDER BY k AS SELECT toUInt8(number) AS k FROM numbers(20);\n`,
      hop('sums', 'k UInt8, n UInt64', 'SummingMergeTree ORDER BY k', sums('1')),
      hop('joined', 'id UInt32', 'MergeTree ORDER BY id', joined('1')),
    ].join('');
    const s = await delivered(t, { sql }, timed(range(4000), now));
    await nextSecond();
    await s.sql(`ALTER TABLE sums_mv MODIFY QUERY ${sums('id % 20 >= 3')};
                 ALTER TABLE joined_mv MODIFY QUERY ${joined('id % 20 >= 3')}`);
    await expectAudit(s, { sums_mv: 'share-changed', joined_mv: 'share-changed' });
    await expectAudit(s, { src: 'unjudged', sums_mv: 'unjudged', joined_mv: 'unjudged' }, { since: Date.now() + 1000 });
  });

  test('a filter that begins to drop rows, or is below min_pass, is a finding; a selective one is not', async (t) => {
    const sql = [
      TIMED,
      copy('known', 'src', 'k < 20'),
      hop('sums', 'n UInt64', 'SummingMergeTree ORDER BY tuple()', 'SELECT count() AS n FROM src WHERE k < 20'),
      copy('few', 'src', 'v = 1'),
      copy('half', 'src', 'id % 2 = 0'),
      hop('spread', 'id UInt64', 'MergeTree ORDER BY id', 'SELECT id FROM src ARRAY JOIN range(3) AS i WHERE k < 20'),
      hop(
        'tags',
        'i UInt8, n UInt64',
        'SummingMergeTree ORDER BY i',
        'SELECT arrayJoin(range(3)) AS i, count() AS n FROM src WHERE id % 2 = 0 GROUP BY i',
      ),
    ].join('');
    const start = now() - 4000;
    const rows = timed(range(4000), (id) => start + id).map((row) =>
      row.id >= 3700 && row.k < 3 ? { ...row, k: 99 } : row,
    );
    const views = {
      half_mv: { min_pass: 0.6 },
      tags_mv: { min_pass: 0.6 },
      few_mv: { min_pass: '10%' },
      gone_mv: { min_pass: 1 },
    };
    const s = await delivered(t, { sql, stream: { views } }, rows);
    const hops = await expectAudit(s, {
      known_mv: 'share-changed',
      sums_mv: 'share-changed',
      half_mv: 'below-min-pass',
      spread_mv: 'share-changed',
      tags_mv: 'below-min-pass',
      gone_mv: 'view-unknown',
    });
    expect([hops.half_mv.share, hops.tags_mv.share]).toEqual([0.5, 0.5]);
    expect(Math.abs(Date.parse(hops.known_mv.findings[0].period.from) / 1000 - (start + 3700))).toBeLessThan(60);
  });
});

describe.concurrent('rows that are missing, doubled or wrong', () => {
  test('every engine agrees after merges, and shows a loss with its period', async (t) => {
    const start = Math.floor(now() / 60) * 60 - 3600;
    const stream = { block: { max_rows: 250 } };
    const s = await delivered(
      t,
      { sql: ENGINES, stream },
      timed(range(600), (id) => start + id),
    );
    await s.sql(['minutes', 'states', 'latest', 'both'].map((table) => `OPTIMIZE TABLE ${table} FINAL`).join(';\n'));
    const sound = await expectAudit(s);
    expect(sound.minutes_mv).toMatchObject({
      unit: 'n',
      expected: 600,
      actual: 600,
      reasons: [expect.stringMatching(/compared: u\.$/)],
    });
    expect(sound.days_mv.reasons).toEqual([expect.stringMatching(/compared: parts\.$/)]);
    expect(sound.few_mv.share).toBe(0.05);

    await s.sql(`
      ALTER TABLE copy DELETE WHERE id BETWEEN 130 AND 139 SETTINGS mutations_sync = 1;
      INSERT INTO few SELECT * FROM few WHERE id = 3;
      ALTER TABLE minutes DELETE WHERE k = 1 SETTINGS mutations_sync = 1;
      INSERT INTO states (k, top) VALUES (1, 9999);
      ALTER TABLE latest UPDATE v = 77 WHERE k = 2 SETTINGS mutations_sync = 1;
      TRUNCATE TABLE live;
      INSERT INTO groups VALUES (1, 5);
      INSERT INTO both VALUES (1, 0, 5)`);
    const hops = await expectAudit(s, {
      copy_mv: 'missing',
      few_mv: 'surplus',
      minutes_mv: 'missing',
      days_mv: 'unjudged',
      states_mv: 'different',
      latest_mv: 'different',
      live_mv: 'missing',
      groups_mv: 'surplus',
      both_mv: 'surplus',
      even_mv: 'surplus',
    });
    const { from, to } = hops.copy_mv.findings[0].period;
    expect([Date.parse(from) / 1000 - start, Date.parse(to) / 1000 - start, hops.copy_mv.actual]).toEqual([
      120, 180, 590,
    ]);
  });

  test('a view that was away, and one that ignores errors, lack rows; one whose values changed does not', async (t) => {
    const sql =
      SOURCE +
      view('a', 'SELECT id FROM src') +
      view('b', 'SELECT id, intDiv(10, y) AS v FROM src') +
      view('c', 'SELECT id, x FROM src');
    const s = await delivered(t, { sql, stream: { views: { b_mv: { on_error: 'ignore' } } } }, events(range(50)));
    await nextSecond();
    await s.sql('DROP VIEW a_mv;\nALTER TABLE c_mv MODIFY QUERY SELECT id, x * 2 AS x FROM $db.src');
    await deliver(s, events(range(20, 50), { y: [55] }));
    await s.sql('CREATE MATERIALIZED VIEW a_mv TO a AS SELECT id FROM src');
    const hops = await expectAudit(s, { a_mv: 'missing', b_mv: 'missing', c_mv: 'unjudged' });
    expect([hops.a_mv.actual, hops.b_mv.actual]).toEqual([50, 50]);
  });

  test('records are counted through arrays, routes, tombstones and letters, and a lost or doubled row shows', async (t) => {
    const sql = `${TIMED}CREATE TABLE side (id UInt32, CONSTRAINT small CHECK id < 100) ENGINE = MergeTree ORDER BY id;
                 INSERT INTO src VALUES (999, now(), 0, 0)`;
    const routes = [
      { when: { field: 'to', equals: 'side' }, table: 'side' },
      { when: { field: 'to', equals: 'bin' }, drop: true },
    ];
    const messages = [
      timed(range(10), now),
      null,
      '{broken',
      { id: 1, to: 'side' },
      { id: 500, to: 'side' },
      { id: 2, to: 'bin' },
    ];
    const s = await delivered(t, { sql, stream: { routes }, partitions: 2 }, messages);
    const hops = await expectAudit(s);
    expect(hops.src).toMatchObject({
      expected: 10,
      kafka: { records: 6, tombstones: 1, dropped: 1, rejected: 1, lag: 0 },
    });
    await s.sql('DELETE FROM src WHERE id = 4;\nINSERT INTO side VALUES (1)');
    await expectAudit(s, { src: 'missing', side: 'surplus' });
  });
});

describe.concurrent('no false alarm', () => {
  test('letters account for their rows, open, discarded or replayed, and hide no other loss', async (t) => {
    const sql = `${STANDARD}${view('deep', 'SELECT id, intDiv(10, y) AS v FROM a')}
      ${hop('sums', 'n UInt64', 'SummingMergeTree ORDER BY tuple()', 'SELECT sum(intDiv(10, x)) AS n FROM src')}`;
    const s = await delivered(t, { sql }, events(range(100), { x: [3, 4], y: [4, 20] }));
    await s.cli('dlq', 'discard', '--view', 'b_mv', '--yes');
    expect((await s.letters()).filter((letter) => letter.view.endsWith('.b_mv'))).toEqual([]);
    const hops = await expectAudit(s);
    expect(['a_mv', 'b_mv', 'deep_mv', 'sums_mv'].map((name) => hops[name].lettered)).toEqual([2, 2, 1, 2]);

    await s.sql(MEND_A);
    await expectAudit(s, {}, { only: (name) => name.endsWith('.a_mv') });
    await s.replay({ filter: { view: 'a_mv' } });
    await s.sql('DELETE FROM b WHERE id = 50');
    await expectAudit(s, { b_mv: 'missing' });
  });

  test('during a backfill, or from the letters that it leaves', async (t) => {
    const s = await delivered(t, { sql: SOURCE + view('a', 'SELECT id, x FROM src') }, events(range(50), { x: [7] }));
    await s.sql(view('late', 'SELECT id, intDivOrZero(10, x) + throwIf(x = 0) AS v FROM a'));
    await s.prepare();
    await expectAudit(s, { late_mv: 'missing' });
    await expect(backfill(s, 'late_mv', {}, stopAt('written'))).rejects.toThrow('interrupted');
    await expectAudit(s, { late_mv: 'unjudged' });
    await backfill(s, 'late_mv');
    expect((await expectAudit(s)).late_mv).toMatchObject({ actual: 49, lettered: 1 });
  });

  test('from TTLs, Null tables, joins, the clock, chance and other writers', async (t) => {
    const sql = [
      `CREATE TABLE src (${COLUMNS}) ENGINE = ${PLAIN} TTL ts + INTERVAL 2 HOUR;
       CREATE TABLE names (k UInt8, name String) ENGINE = MergeTree ORDER BY k;
       INSERT INTO names SELECT number, 'old' FROM numbers(10);`,
      copy('kept', 'src'),
      hop('brief', COLUMNS, `${PLAIN} TTL ts + INTERVAL 1 HOUR`, 'SELECT * FROM src'),
      hop('total', 'n UInt64', 'SummingMergeTree ORDER BY tuple()', 'SELECT count() AS n FROM src'),
      hop(
        'stamped',
        'id UInt32, ts DateTime, at DateTime64(6), r UInt32',
        PLAIN,
        'SELECT id, ts, now64(6) AS at, rand() AS r FROM src',
      ),
      copy('sample', 'kept', 'rand() % 2 = 0'),
      hop(
        'named',
        'id UInt32, name String',
        'MergeTree ORDER BY id',
        'SELECT id, name FROM kept LEFT ANY JOIN names USING k',
      ),
      hop('known', 'id UInt32', 'MergeTree ORDER BY id', 'SELECT id FROM kept INNER JOIN names USING k'),
      hop('best', 'id UInt32', 'MergeTree ORDER BY id', 'SELECT id FROM kept ORDER BY id LIMIT 1'),
      hop('pipe', COLUMNS, 'Null', 'SELECT * FROM kept'),
      copy('piped', 'pipe'),
      copy('joint', 'kept'),
      `CREATE TABLE other (${COLUMNS}) ENGINE = Null;
       CREATE MATERIALIZED VIEW other_mv TO joint AS SELECT * FROM other;
       INSERT INTO other VALUES (1, now(), 1, 1);`,
    ].join('');
    const s = await delivered(
      t,
      { sql },
      timed(range(400), (id) => now() - id * 30),
    );
    await s.sql(
      "OPTIMIZE TABLE src FINAL;\nOPTIMIZE TABLE brief FINAL;\nTRUNCATE TABLE names;\nINSERT INTO names VALUES (1, 'new')",
    );
    const unjudged = ['total', 'sample', 'known', 'best', 'pipe', 'piped', 'joint'].map((name) => [
      `${name}_mv`,
      'unjudged',
    ]);
    const hops = await expectAudit(s, Object.fromEntries(unjudged));
    expect(unjudged.filter(([name]) => hops[name].reasons.length === 0)).toEqual([]);
    await s.sql('DELETE FROM brief WHERE id = 5;\nDELETE FROM joint WHERE id = 50');
    await expectAudit(s, { brief_mv: 'missing', joint_mv: 'missing' }, { only: (name) => /brief|joint/.test(name) });
  });

  test('from the types, names and clauses that views are written with', async (t) => {
    const sql = [
      `CREATE TABLE src (
         id UInt64, ts DateTime64(3, 'Asia/Tokyo'), \`the kind\` LowCardinality(String), note Nullable(String), price Decimal(10, 2),
         tags Array(String), props Map(String, UInt32), n Nested(a UInt8), doc JSON, f Float32, seen DateTime DEFAULT now(),
         uid UUID DEFAULT generateUUIDv4(), day Date MATERIALIZED toDate(ts), twice UInt64 ALIAS id * 2
       ) ENGINE = MergeTree PARTITION BY toYYYYMM(ts) ORDER BY (\`the kind\`, ts) TTL toDate(ts) + INTERVAL 30 DAY;
       CREATE MATERIALIZED VIEW whole_mv ENGINE = MergeTree ORDER BY id AS SELECT * FROM src;\n`,
      hop(
        'tagged',
        'id UInt8, tag String, day Date',
        'MergeTree ORDER BY id',
        'SELECT id, tag, day FROM src ARRAY JOIN tags AS tag',
      ),
      hop('nested', 'id UInt64, a UInt8', 'MergeTree ORDER BY id', 'SELECT id, n.a AS a FROM src ARRAY JOIN n'),
      hop(
        'inner',
        'id UInt64, r Int64, x Nullable(Int64)',
        'MergeTree ORDER BY id',
        'WITH c AS (SELECT twice AS id, intDiv(9, f::Int8) AS r, doc.x::Nullable(Int64) AS x FROM src) SELECT * FROM c WHERE id > 4',
      ),
      hop(
        'daily',
        'day Date, kind String, price Decimal(18, 2), f Float32, delta Int64',
        'SummingMergeTree ORDER BY (day, kind)',
        'SELECT toDate(ts) AS day, s.`the kind` AS kind, sum(price) AS price, sum(f / 3) AS f, sum(1 - id % 3) AS delta FROM src AS s GROUP BY ALL',
      ),
      hop(
        'hourly',
        `ts DateTime, u AggregateFunction(uniqExact, Nullable(String)), c AggregateFunction(countIf, UInt8),
         m AggregateFunction(sumMap, Map(String, UInt32)), p AggregateFunction(sum, Decimal(10, 2)),
         l AggregateFunction(argMax, UInt64, Float32), first SimpleAggregateFunction(min, DateTime)`,
        'AggregatingMergeTree ORDER BY ts',
        `SELECT toStartOfHour(ts) AS ts, uniqExactState(note) AS u, countIfState(id > 9) AS c, sumMapState(props) AS m,
                sumState(price) AS p, argMaxState(id, f) AS l, min(seen) AS first FROM src GROUP BY ts`,
      ),
      hop(
        'monthly',
        'month Date, u AggregateFunction(uniqExact, Nullable(String))',
        'AggregatingMergeTree ORDER BY month',
        'SELECT toStartOfMonth(ts) AS month, uniqExactMergeState(u) AS u FROM hourly GROUP BY month',
      ),
      hop(
        'rounded',
        'ts DateTime, n UInt32',
        'SummingMergeTree ORDER BY toStartOfHour(ts)',
        'SELECT ts, 1 AS n FROM src',
      ),
      hop(
        'state',
        'id UInt8, ts DateTime64(3), gone UInt8',
        'ReplacingMergeTree(ts, gone) ORDER BY id',
        'SELECT src.id % 9 AS id, ts, src.id % 4 = 0 AS gone FROM src',
      ),
    ].join('');
    const messages = range(300).map((id) => ({
      id,
      ts: (now() - id * 900) * 1000 + id,
      'the kind': `it's ${id % 3}`,
      note: id % 4 ? `n${id % 11}` : null,
      price: id / 4,
      tags: ['a', 'b'].slice(id % 3),
      props: { [`p${id % 2}`]: id },
      'n.a': [1, 2],
      doc: { x: id },
      f: id === 50 ? 0 : 1.1 + (id % 5),
    }));
    const s = await delivered(t, { sql, stream: { block: { max_rows: 70 } } }, messages);
    await s.sql(['daily', 'hourly', 'rounded', 'state'].map((table) => `OPTIMIZE TABLE ${table} FINAL`).join(';\n'));
    const hops = await expectAudit(s);
    const compared = Object.values(hops).flatMap(({ reasons }) => reasons.map((reason) => reason.split(': ').at(-1)));
    expect(compared).toEqual(['l.', 'doc, uid.']);
    expect(hops.inner_mv.lettered).toBe(1);
  });

  test('while late and bad records flow through slow views and replays, though a real loss is still found', async (t) => {
    const sql = [
      TIMED,
      copy('slow', 'src', 'sleep(0.03) = 0'),
      hop('ratio', 'id UInt32, ts DateTime, r UInt32', PLAIN, 'SELECT id, ts, intDiv(100, v) AS r FROM src'),
      hop('total', 'n UInt64', 'SummingMergeTree ORDER BY tuple()', 'SELECT count() AS n FROM slow'),
    ].join('');
    const s = await Scenario.create(t, { sql, partitions: 2 });
    await s.send(timed(range(50), () => now() - 7200));
    await s.start();
    let isFlowing = true;
    const load = (async () => {
      for (let round = 1; isFlowing; round++) {
        const rows = timed(range(50, round * 50), (id) => now() - ((id * 37) % 600));
        const closed = s.eventsOf('block-closed').length;
        await s.send(rows.map((row) => (row.id % 400 === 0 ? { ...row, v: 0 } : row)));
        await eventually(() => expect(s.eventsOf('block-closed').length).toBeGreaterThan(closed));
      }
    })();
    try {
      await eventually(() => expect(s.eventsOf('letters-written')).not.toEqual([]));
      for (const round of range(3)) {
        if (round === 1)
          await s.sql('ALTER TABLE ratio_mv MODIFY QUERY SELECT id, ts, intDivOrZero(100, v) AS r FROM $db.src');
        const [hops] = await Promise.all([hopsOf(s), round === 1 && s.replay()]);
        expect(Object.values(hops).flatMap(({ findings }) => findings)).toEqual([]);
      }
      await s.sql('DELETE FROM ratio WHERE id = 7');
      expect(verdictsOf(await hopsOf(s, { only: (name) => name.endsWith('ratio_mv') }))).toEqual({
        ratio_mv: 'missing',
      });
    } finally {
      isFlowing = false;
      await load;
    }
  });
});

test('past its limits, an audit takes the newest part of the window or says that it cannot judge', async (t) => {
  const sql = `CREATE TABLE src (${COLUMNS}) ENGINE = ${PLAIN} SETTINGS index_granularity = 16;
    ${hop('copy', COLUMNS, `${PLAIN} SETTINGS index_granularity = 16`, 'SELECT * FROM src')}${view('ids', 'SELECT id FROM src')}`;
  const config = { audit: { max_rows: 2000, max_records: 100 } };
  const s = await delivered(
    t,
    { sql, config },
    timed(range(4000), (id) => now() - 80_000 + id * 20),
  );
  const hops = await expectAudit(s, { ids_mv: 'unjudged' });
  expect(hops.copy_mv.expected).toBeLessThan(600);
  expect([hops.src.expected, hops.copy_mv.reasons[0], hops.ids_mv.reasons[0]]).toEqual([
    100,
    expect.stringContaining('newest part'),
    expect.stringContaining('limits'),
  ]);
});

test('one member of the group audits in each period', async (t) => {
  const s = await delivered(
    t,
    { sql: SOURCE + view('a', 'SELECT id FROM src'), config: { audit: { every: '600ms' } } },
    events(range(10)),
  );
  await s.sql('DELETE FROM a WHERE id = 1');
  const stopper = new AbortController();
  const members = await Promise.all([s.connect(), s.connect()]);
  const running = Promise.all(members.map(({ streams }) => auditPeriodically(streams, stopper.signal)));
  await eventually(() =>
    expect([s.eventsOf('audited')[0]?.event, s.eventsOf('audit-ceded')[0]?.event]).toEqual(['audited', 'audit-ceded']),
  ).finally(() => stopper.abort());
  await running;
  expect(s.eventsOf('audited')[0].hops.map(({ ok }) => ok)).toEqual([true, false]);
  expect(s.eventsOf('audit-finding')[0].message).toContain('lacks 1 ');
});
