import { eventually } from '@viewgate/stack/testing';
import { abortRebuild, rebuild } from '@viewgate/views';
import { describe, expect, test } from 'vitest';
import { contents, events, except, expected, letterList, MEND_A, range, SOURCE, STANDARD, view } from './graphs.ts';
import { backfill, difference, scenario, sqlFile, stopAt, swap, tablesOf, withContext } from './rebuilds.ts';

const ids = range(100);
const HISTORY = 'INSERT INTO src SELECT number, 1 + number % 7, 1 + number % 5 FROM numbers(100);\n';
const PLAIN = SOURCE + view('a', 'SELECT id, x FROM src') + HISTORY;

async function ingest(s, messages) {
  await s.send(messages);
  expect(await s.catchUp(), JSON.stringify(s.eventsOf('held'))).toBe(true);
}

describe.concurrent('backfill', { timeout: 120_000 }, () => {
  test('mends a gap and doubled rows, below the view too, and a second run changes nothing', async (t) => {
    const s = await scenario(t, STANDARD);
    await ingest(s, events(ids, { x: [17, 60] }));
    await s.sql('DELETE FROM a WHERE id < 10;\nINSERT INTO a SELECT * FROM a WHERE id > 90;');
    const first = await backfill(s, 'a_mv', { batchRows: 30 });
    expect(first).toMatchObject({
      rows: 100,
      letters: 2,
      superseded: 2,
      comparisons: [{ oldRows: 97, newRows: 98, isEqual: false }, { isEqual: false }],
    });
    expect(await contents(s)).toEqual(expected(ids, { x: [17, 60] }));

    const tables = await tablesOf(s);
    expect(await backfill(s, 'a_mv')).toMatchObject({ kept: [], comparisons: [{ isEqual: true }, { isEqual: true }] });
    expect(await tablesOf(s)).toEqual(tables);
    expect(await letterList(s)).toEqual(['a_mv 17', 'a_mv 60']);
    await s.sql(MEND_A);
    expect(await s.replay()).toMatchObject({ replayed: 2 });
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('letters hold exact rows of a deeper table, whatever the format of the stream', async (t) => {
    const columns = `id UInt32, x UInt32, raw String, f Float64, at DateTime64(6, 'Europe/Berlin'), d Decimal(38, 10), big UInt64,
      s AggregateFunction(sum, UInt32), n Nullable(String), m Map(String, Array(UInt8))`;
    const sql = `${SOURCE}
      CREATE TABLE mid (${columns}, twice UInt32 MATERIALIZED id * 2, next ALIAS id + 1) ENGINE = MergeTree ORDER BY id;
      CREATE MATERIALIZED VIEW mid_mv TO mid AS SELECT id, x, unhex('FF00C30A22') AS raw, nan AS f, fromUnixTimestamp64Micro(1792891800123456) AS at,
        toDecimal128('1234567890123456789012.0000000001', 10) AS d, 18446744073709551615 AS big,
        arrayReduce('sumState', [id]) AS s, CAST(NULL AS Nullable(String)) AS n, map('a', [1]) AS m FROM src;
      INSERT INTO src VALUES (1, 1, 1), (200, 0, 1);
      CREATE TABLE low (${columns}, t UInt32, u UInt32, v UInt32) ENGINE = MergeTree ORDER BY id;
      CREATE MATERIALIZED VIEW low_mv TO low AS SELECT *, twice AS t, next AS u, intDiv(1, x) AS v FROM mid;`;
    const s = await scenario(t, sql, { stream: { format: 'avro', columns: { x: 'payload.divisor' } } });
    await backfill(s, 'low_mv');
    expect(await s.letters()).toMatchObject([{ row: true, table: `${s.db.name}.mid`, view: `${s.db.name}.low_mv` }]);
    await s.sql('ALTER TABLE low_mv MODIFY QUERY SELECT *, twice AS t, next AS u, 0 AS v FROM $db.mid');
    expect(await s.replay()).toMatchObject({ replayed: 1 });
    const shown = 'id, hex(raw), f, toUnixTimestamp64Micro(at), d, big, hex(s), n, m';
    expect(await difference(s, `SELECT ${shown}, t, u FROM low`, `SELECT ${shown}, twice, next FROM mid`)).toEqual([]);
  });

  test('a letter for a view further down names its path, and can be mended', async (t) => {
    const sql = `${SOURCE} INSERT INTO src VALUES (1, 1, 1), (2, 0, 1), (3, 1, 1);\n`;
    const s = await scenario(
      t,
      sql + view('a', 'SELECT id, x FROM src') + view('aa', 'SELECT id, intDiv(1, x) AS v FROM a'),
    );
    await backfill(s, 'a_mv');
    expect([await s.ids('a'), await s.ids('aa'), await letterList(s)]).toEqual([[1, 2, 3], [1, 3], ['a_mv>aa_mv 2']]);
    const mend = async (x) =>
      s.replay({ mends: new Map([[(await s.letters())[0].id, Buffer.from(`{"id":2,"x":${x},"y":1}`)]]) });
    expect(await mend(2 ** 32 + 1)).toMatchObject({ failed: 1 });
    expect(await mend(1)).toMatchObject({ replayed: 1 });
    expect([await s.ids('a'), await s.ids('aa')]).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
  });

  test('fills views with no TO, through a Null table, and a roll-up of a roll-up', async (t) => {
    const s = await scenario(
      t,
      `${SOURCE}${HISTORY}
      CREATE TABLE stage (id UInt32, x UInt32) ENGINE = Null;
      CREATE MATERIALIZED VIEW stage_mv TO stage AS SELECT id, x FROM src;
      CREATE TABLE fine (x UInt32, n UInt64) ENGINE = SummingMergeTree ORDER BY x;
      CREATE MATERIALIZED VIEW fine_mv TO fine AS SELECT x, count() AS n FROM stage GROUP BY x;
      CREATE MATERIALIZED VIEW coarse ENGINE = SummingMergeTree ORDER BY odd AS SELECT x % 2 AS odd, sum(n) AS n FROM fine GROUP BY odd;`,
    );
    const totals = () => s.column('SELECT sum(n) FROM fine UNION ALL SELECT sum(n) FROM coarse');
    await backfill(s, 'stage_mv');
    expect(await totals()).toEqual([100, 100]);
    await s.sql('TRUNCATE TABLE coarse');
    await backfill(s, 'coarse');
    await ingest(s, events(range(10, 100)));
    expect(await totals()).toEqual([110, 110]);
  });

  test('is exact beside a writer that it cannot pause, in a table that no stream feeds', async (t) => {
    const s = await scenario(
      t,
      `${SOURCE} CREATE TABLE other AS src;\n INSERT INTO other (id) SELECT number FROM numbers(100);\n${view('a', 'SELECT id FROM other')}`,
    );
    const writes = [];
    const seen = new Set();
    await backfill(s, 'a_mv', {}, (step) => {
      if (!seen.has(step)) writes.push(s.sql('INSERT INTO other (id) VALUES (7)'));
      seen.add(step);
    });
    await Promise.all(writes);
    expect(await s.db.count('other')).toBe(100 + seen.size);
    expect(await s.ids('a')).toEqual(await s.ids('other'));
  });

  test("while it is open, its views' letters wait and other rebuilds are refused; --abort undoes it", async (t) => {
    const s = await scenario(t, STANDARD);
    await ingest(s, events(ids, { x: [17] }));
    const [tables, letters] = [await tablesOf(s), await s.letters()];
    await expect(backfill(s, 'a_mv', {}, stopAt('compared'))).rejects.toThrow('interrupted');
    expect(await s.replay()).toMatchObject({ replayed: 0, failed: 0, unsettled: 2 });
    await expect(backfill(s, 'aa_mv')).rejects.toMatchObject({ code: 'rebuild-open' });
    await expect(swap(s, 'a_mv', 'SELECT id FROM src')).rejects.toMatchObject({ code: 'rebuild-open' });
    expect(await withContext(s, (context) => abortRebuild(context, `${s.db.name}.a_mv`))).toBe(true);
    expect([await tablesOf(s), await s.letters()]).toEqual([tables, letters]);
    expect(await s.replay()).toMatchObject({ failed: 1, unsettled: 0 });
  });

  test('refuses a second run at the same time', async (t) => {
    const s = await scenario(t, PLAIN, { session: '1500ms' });
    await withContext(s, async (context) => {
      const request = { view: `${s.db.name}.a_mv` };
      const pause = async () =>
        expect(backfill(s, 'a_mv'))
          .rejects.toMatchObject({ code: 'rebuild-running' })
          .then(() => Promise.reject(new Error('enough')));
      await expect(rebuild({ ...context, pause }, request)).rejects.toThrow('enough');
    });
  });

  test('refuses what cannot come out right, and leaves nothing behind', async (t) => {
    const source = (name, engine) => `CREATE TABLE ${name} (id UInt32, x UInt32, d Date) ENGINE = ${engine};\n`;
    const s = await scenario(
      t,
      [
        PLAIN,
        'CREATE MATERIALIZED VIEW twin_mv TO a AS SELECT id FROM src;\n',
        source('n', 'Null') + view('of_null', 'SELECT id FROM n'),
        source('t', 'MergeTree ORDER BY id TTL d + INTERVAL 1 DAY') + view('of_ttl', 'SELECT id FROM t'),
        source('r', 'ReplacingMergeTree ORDER BY id') + view('of_replacing', 'SELECT id FROM r'),
        source('m', 'SummingMergeTree(x) ORDER BY id') +
          view('of_summing', 'SELECT id, count() AS v FROM m GROUP BY id'),
        source('e', 'MergeTree ORDER BY id') + view('of_emptied', 'SELECT id FROM e'),
        'INSERT INTO of_emptied (id) VALUES (1);',
      ].join(''),
    );
    const tables = await tablesOf(s);
    const reasons = {
      a_mv: 'shared target',
      of_null_mv: 'Null',
      of_ttl_mv: 'TTL',
      of_replacing_mv: 'collapses',
      of_summing_mv: 'collapses',
      of_emptied_mv: 'would have 0 rows',
      a: 'not a materialized view',
    };
    for (const [name, reason] of Object.entries(reasons)) await expect(backfill(s, name)).rejects.toThrow(reason);
    expect(await tablesOf(s)).toEqual(tables);
    await backfill(s, 'of_emptied_mv', { force: true });
    expect(await s.ids('of_emptied')).toEqual([]);
  });

  test('a source whose old partitions were dropped is refused, and a finer period is not', async (t) => {
    const s = await scenario(
      t,
      `
      CREATE TABLE src (id UInt32, ts Nullable(DateTime64(3)), day Date) ENGINE = MergeTree PARTITION BY day ORDER BY id;
      CREATE TABLE sums (at Date, n UInt64) ENGINE = SummingMergeTree ORDER BY at;
      CREATE MATERIALIZED VIEW sums_mv TO sums AS SELECT toStartOfMonth(day) AS at, count() AS n FROM src GROUP BY at;
      INSERT INTO src SELECT number, NULL, toDate('2026-01-10') + number % 3 FROM numbers(30)`,
    );
    await swap(s, 'sums_mv', 'SELECT day AS at, count() AS n FROM src GROUP BY at');
    await s.sql("ALTER TABLE src DROP PARTITION '2026-01-10'");
    await expect(backfill(s, 'sums_mv')).rejects.toThrow('would lose the earlier ones');
    expect(await s.column('SELECT sum(n) FROM sums')).toEqual([30]);
  });

  test('with a range, earlier rows are carried over, and a range that cuts a period is refused', async (t) => {
    const s = await scenario(
      t,
      `
      CREATE TABLE src (id UInt32, ts DateTime('UTC')) ENGINE = MergeTree ORDER BY id TTL ts + INTERVAL 70 YEAR;
      CREATE TABLE hours (hour DateTime('UTC'), n UInt64) ENGINE = SummingMergeTree ORDER BY hour;
      CREATE MATERIALIZED VIEW hours_mv TO hours AS SELECT toStartOfHour(ts) AS hour, count() AS n FROM src GROUP BY hour;
      INSERT INTO src SELECT number, toDateTime('2026-01-01', 'UTC') + number * 60 FROM numbers(240);
      DELETE FROM src WHERE id < 90;
      DELETE FROM hours WHERE toHour(hour) = 3;`,
    );
    const since = (text) => ({ since: { text, time: Date.parse(`2026-01-01T${text}Z`) }, batchRows: 70 });
    await expect(backfill(s, 'hours_mv', since('02:30'))).rejects.toThrow('would count twice');
    await backfill(s, 'hours_mv', since('02:00'));
    expect(await s.column('SELECT sum(n) FROM hours GROUP BY hour ORDER BY hour')).toEqual([60, 60, 60, 60]);
  });
});

describe.concurrent('swap', { timeout: 120_000 }, () => {
  test('the command prints a plan, swaps from a file as people write it, and rolls back with no gap', async (t) => {
    const s = await scenario(t, PLAIN + view('aa', 'SELECT id FROM a'));
    const text = `\ufeff-- it's new; really\ncreate table if not exists "a2" (id UInt64, x UInt32, note String) /* ; */\nengine = ReplacingMergeTree order by (x, id);\n\ncreate materialized view a_mv to a2 as\nselect id, src.x * 2 as x, 'a;--b' as note from src; -- done\n`;
    const file = await sqlFile(s, text.replaceAll('\n', '\r\n'));
    const tables = await tablesOf(s);
    expect(await s.cli('swap', 'a_mv', '--to', file)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('Nothing was changed'),
    });
    expect(await tablesOf(s)).toEqual(tables);

    const { stdout } = await s.cli('swap', 'a_mv', '--to', file, '--yes');
    expect(stdout).toContain('x: total 395 before, 790 after');
    await ingest(s, events(range(10, 100)));
    expect([await s.ids('a'), await s.ids('a2'), await s.ids('aa')]).toEqual([ids, range(110), range(110)]);
    expect(await s.column('SELECT DISTINCT note FROM a2')).toEqual(['a;--b']);

    expect((await s.cli('swap', 'a_mv', '--to', file, '--yes')).exitCode).toBe(0);
    const rollback = /To roll back: viewgate (.*)/.exec(stdout)[1].split(' ');
    expect((await s.cli(...rollback)).exitCode).toBe(0);
    await ingest(s, events(range(10, 110)));
    expect(await difference(s, 'SELECT id, x FROM a', 'SELECT id, x FROM src')).toEqual([]);
    expect(await s.ids('aa')).toEqual(range(120));
  });

  test('gives a view with no TO another engine, then a table, and takes that back, each switch done twice', async (t) => {
    const s = await scenario(
      t,
      `${SOURCE} CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id AS SELECT id FROM src;\n${HISTORY}`,
    );
    let count = 100;
    for (const change of [
      { sql: 'CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY (y, id) POPULATE AS SELECT id, y FROM src' },
      { sql: 'CREATE TABLE own (id UInt32) ENGINE = MergeTree ORDER BY id; SELECT id FROM src' },
      'rollback',
    ]) {
      await expect(backfill(s, 'v', { change }, stopAt('exchanged'))).rejects.toThrow('interrupted');
      await expect(withContext(s, (context) => abortRebuild(context, `${s.db.name}.v`))).rejects.toThrow('too late');
      await ingest(s, events([count++]));
      await backfill(s, 'v', { change });
      await ingest(s, events([count++]));
      expect(await s.ids('v')).toEqual(range(count));
    }
    expect(await s.ids('own')).toEqual(range(104));
    expect(await difference(s, 'SELECT id, y FROM v', 'SELECT id, y FROM src')).toEqual([]);
  });

  test('over a Null source, carries every row over and spares only the letters from before the cut', async (t) => {
    const s = await scenario(
      t,
      `CREATE TABLE src (id UInt32, x UInt32, y UInt32) ENGINE = Null;\n${view('a', 'SELECT id, intDiv(10, x) AS v FROM src')}`,
    );
    await ingest(s, events(ids, { x: [17] }));
    const sql =
      'CREATE TABLE a (id UInt64, v UInt32, w UInt8 DEFAULT 1) ENGINE = MergeTree ORDER BY (v, id); SELECT id, intDivOrZero(10, x) AS v FROM src';
    const request = { since: { text: 'now', time: 'now' } };
    await expect(swap(s, 'a_mv', sql, request, stopAt('compared'))).rejects.toThrow('interrupted');
    await ingest(s, events(range(10, 100), { x: [105] }));
    expect(await swap(s, 'a_mv', sql, request)).toMatchObject({ superseded: 1 });
    expect(await s.ids('a')).toEqual(except(range(110), [17]));
    await s.replay();
    expect(await s.ids('a')).toEqual(range(110));
  });

  test('mends a view that has halted its stream', async (t) => {
    const s = await scenario(t, SOURCE + view('a', 'SELECT id, intDiv(10, x) AS v FROM src') + HISTORY, {
      stream: { on_view_error: 'halt' },
    });
    await s.send(events([100, 101], { x: [100] }));
    expect(await s.catchUp()).toBe(false);
    await swap(s, 'a_mv', 'SELECT id, intDivOrZero(10, x) AS v FROM src');
    await ingest(s, []);
    expect(await s.ids('a')).toEqual(range(102));
  });

  test('--no-history changes just the query, under a running gateway', async (t) => {
    const s = await scenario(t, PLAIN);
    await s.start();
    expect(
      (await s.cli('swap', 'a_mv', '--to', await sqlFile(s, 'select id, 1 as v from src;'), '--no-history', '--yes'))
        .exitCode,
    ).toBe(0);
    await s.send(events([100]));
    await eventually(async () => expect(await s.column('SELECT id FROM a WHERE v = 1')).toEqual([100]));
    expect(await s.ids('a')).toEqual(range(101));
  });

  test('a bad file names its fault, and changes nothing', async (t) => {
    const s = await scenario(t, PLAIN + view('aa', 'SELECT id, x FROM a'));
    const tables = await tablesOf(s);
    const table = (rest) => `CREATE TABLE a ${rest}; SELECT id FROM src`;
    for (const [sql, reason] of [
      ['-- nothing', 'no statement'],
      ['SELEC id FROM src', 'Syntax error'],
      ['DROP TABLE src; SELECT id FROM src', 'must hold a SELECT'],
      ['SELECT nope FROM src', 'nope'],
      ["SELECT id, length(encrypt('aes-128-ecb', toString(x), '0123456789abcdef')) AS v FROM src", 'holds a secret'],
      ['SELECT id FROM aa', 'must read'],
      ['SELECT id, x AS z FROM src', 'gives z'],
      ['CREATE MATERIALIZED VIEW b_mv TO a AS SELECT id FROM src', 'the view to swap is'],
      ['SELECT id FROM src WHERE x > 100', 'would have 0 rows'],
      [table('(id UInt32) ENGINE = Memory'), 'engine Memory'],
      [table('(id UInt32) ENGINE = MergeTree ORDER BY nope'), 'nope'],
      [table('(id UInt32) ENGINE = MergeTree ORDER BY id'), 'aa_mv would fail'],
      [
        table('(id UInt32, x UInt32, d Date DEFAULT today()) ENGINE = MergeTree PARTITION BY d ORDER BY id'),
        'by the clock',
      ],
    ]) {
      await expect(swap(s, 'a_mv', sql), sql).rejects.toThrow(reason);
    }
    expect([await tablesOf(s), await s.ids('a')]).toEqual([tables, ids]);
  });
});
