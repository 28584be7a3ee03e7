import { createDatabase } from '@viewgate/stack';
import { eventually } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import {
  contents,
  events,
  except,
  expected,
  letterList,
  MEND_A,
  MEND_B,
  range,
  SOURCE,
  STANDARD,
  SUM_VIEW,
  view,
} from './graphs.ts';

async function deliver(t, sql, messages, stream = {}) {
  const scenario = await Scenario.create(t, { sql, stream });
  await scenario.send(messages);
  expect(await scenario.catchUp(), JSON.stringify(scenario.eventsOf('held'))).toBe(true);
  return scenario;
}

const ids = range(100);

describe('dead_letter', () => {
  test('a clean block is one insert', async (t) => {
    const s = await deliver(t, STANDARD, events(ids));
    expect(await contents(s)).toEqual(expected(ids));
    expect(s.eventsOf('insert-sent')).toHaveLength(1);
    expect(await s.letters()).toEqual([]);
  });

  test('the failing row reaches all but the failing view, and replay fills just that view and those below', async (t) => {
    const s = await deliver(t, STANDARD, events(ids, { x: [17] }));
    expect(await contents(s)).toEqual(expected(ids, { x: [17] }));
    expect(await s.letters()).toMatchObject([
      {
        stream: 'main',
        stage: 'view',
        view: `${s.db.name}.a_mv`,
        topic: s.topic,
        partition: 0,
        offset: 17,
        value: '{"id":17,"x":0,"y":3}',
        error: { code: 153, name: 'ILLEGAL_DIVISION', message: expect.stringContaining('Division by zero') },
      },
    ]);
    await s.sql(MEND_A);
    expect(await s.replay()).toMatchObject({ replayed: 1, failed: 0 });
    expect(await contents(s)).toEqual(expected(ids));
    expect(await s.letters()).toEqual([]);
  });

  test('several views fail on overlapping rows, block after block', async (t) => {
    const bad = { x: [3, 4, 50, 51, 99], y: [4, 20, 21, 22, 51] };
    const s = await deliver(t, STANDARD, events(ids, bad), { block: { max_rows: 20 } });
    expect(await contents(s)).toEqual(expected(ids, bad));
    expect(await letterList(s)).toEqual(
      [...bad.x.map((id) => `a_mv ${id}`), ...bad.y.map((id) => `b_mv ${id}`)].sort(),
    );
  });

  test('a cascade of depth 8 fails at three depths', async (t) => {
    const steps = range(8, 1).map((depth) =>
      view(
        `d${depth}`,
        `SELECT id, throwIf(id = ${depth} AND id IN (2, 5, 8)) AS v FROM ${depth > 1 ? `d${depth - 1}` : 'src'}`,
      ),
    );
    const s = await deliver(t, SOURCE + steps.join(''), events(range(10)));
    for (const depth of range(8, 1)) {
      expect(await s.ids(`d${depth}`)).toEqual(
        except(
          range(10),
          [2, 5, 8].filter((id) => id <= depth),
        ),
      );
    }
    expect((await s.letters()).map(({ path, offset }) => [path.length, offset])).toEqual([
      [2, 2],
      [5, 5],
      [8, 8],
    ]);
  });

  test('in a diamond a letter names its path', async (t) => {
    const sql = `${SOURCE}${view('mid', 'SELECT id, x FROM src')}
      CREATE MATERIALIZED VIEW other_mv TO mid AS SELECT id, y AS x FROM src;
      ${view('low', 'SELECT id, intDiv(1, x) AS v FROM mid')}`;
    const s = await deliver(t, sql, events(range(4), { x: [1], y: [1, 2] }));
    expect(await s.ids('mid')).toEqual([0, 0, 1, 1, 2, 2, 3, 3]);
    expect(await s.ids('low')).toEqual([0, 0, 2, 3, 3]);
    expect(await letterList(s)).toEqual(['mid_mv>low_mv 1', 'other_mv>low_mv 1', 'other_mv>low_mv 2']);
    await s.sql('ALTER TABLE low_mv MODIFY QUERY SELECT id FROM $db.mid');
    await s.replay();
    expect(await s.ids('low')).toEqual(await s.ids('mid'));
  });

  test('a Null source, a view with no TO, another database and awkward names', async (t) => {
    const s = await Scenario.create(t, { isPrepared: false, stream: { table: '`in put`' } });
    const other = await createDatabase(s.db.url, `${s.db.name} o'th.er`);
    t.onTestFinished(other.drop);
    const far = `\`${other.name}\`.\`ta\\\`rget\``;
    await s.sql(`
      CREATE TABLE \`in put\` (id UInt32, x UInt32, y UInt32) ENGINE = Null;
      CREATE MATERIALIZED VIEW \`se'lect\` ENGINE = MergeTree ORDER BY id AS SELECT id, y, intDiv(1, x) AS \`a b\` FROM \`in put\`;
      CREATE TABLE ${far} (id UInt32, v UInt8) ENGINE = MergeTree ORDER BY id;
      CREATE MATERIALIZED VIEW \`${other.name}\`.\`v.1\` TO ${far} AS SELECT id, intDiv(1, y) AS v FROM $db.\`in put\`;`);
    await s.prepare();
    await s.send(events(range(5), { x: [1], y: [2] }));
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids("`se'lect`")).toEqual([0, 2, 3, 4]);
    expect(await s.ids(far)).toEqual([0, 1, 3, 4]);
    expect((await s.letters()).map((letter) => letter.view).sort()).toEqual([
      `${other.name}.v.1`,
      `${s.db.name}.se'lect`,
    ]);
  });

  const LOOKUP = `CREATE TABLE rates (k UInt32, rate UInt32) ENGINE = MergeTree ORDER BY k;
    INSERT INTO rates SELECT number, number FROM numbers(9);
    CREATE DICTIONARY dict (k UInt32, rate UInt32) PRIMARY KEY k SOURCE(CLICKHOUSE(DB '$db' TABLE 'rates')) LAYOUT(HASHED()) LIFETIME(0);\n`;

  test.for([
    ['a JOIN', 'SELECT id, intDiv(9, rate) AS v FROM src JOIN rates ON src.x = rates.k'],
    ['dictGet', "SELECT id, intDiv(9, dictGet('$db.dict', 'rate', x)) AS v FROM src"],
    ['ARRAY JOIN', 'SELECT id, intDiv(9, one) AS v FROM src ARRAY JOIN [x] AS one'],
    ['a CTE', 'WITH rows AS (SELECT * FROM $db.src) SELECT id, intDiv(9, x) AS v FROM rows'],
    ['subqueries', 'SELECT id, intDiv(9, x) AS v FROM (SELECT * FROM src) WHERE id IN (SELECT id FROM src)'],
    ['a self-join', 'SELECT l.id AS id, intDiv(9, r.x) AS v FROM src AS l JOIN src AS r ON l.id = r.id'],
    ['qualified columns', 'SELECT $db.src.id AS id, intDiv(9, src.x) AS v FROM src'],
    [
      'the first branch of a UNION, the only one that runs',
      'SELECT id, intDiv(9, x) AS v FROM src UNION ALL SELECT id + 100, intDiv(9, id) FROM src',
    ],
    ['a WHERE', 'SELECT id FROM src WHERE intDiv(9, x) >= 0'],
    [
      'an output that the target lacks',
      'SELECT id, intDiv(9, x) AS v FROM src',
      'ALTER TABLE out RENAME COLUMN v TO w',
    ],
    ['a NULL for a plain column', 'SELECT id, nullIf(x, 0) AS v FROM src'],
    ['a cast to the target', "SELECT id, if(x = 0, 'none', '1') AS v FROM src"],
    ["the target's constraint", 'SELECT id, x FROM src', 'ALTER TABLE out ADD CONSTRAINT positive CHECK x > 0'],
    [
      "the target's materialized column",
      'SELECT id, x FROM src',
      'ALTER TABLE out ADD COLUMN m UInt8 MATERIALIZED intDiv(9, x)',
    ],
    ["the target's index", 'SELECT id, x FROM src', 'ALTER TABLE out ADD INDEX i intDiv(9, x) TYPE minmax'],
  ])('a view that fails in %s', async ([, select, then = ''], t) => {
    const s = await deliver(t, SOURCE + LOOKUP + view('out', select) + then, events(range(12), { x: [2, 9] }));
    expect(await s.ids('out')).toEqual(except(range(12), 2, 9));
    expect(await letterList(s)).toEqual(['out_mv 2', 'out_mv 9']);
  });

  test('a cast of LowCardinality text blames only the row that holds it', async (t) => {
    const sql = `CREATE TABLE src (id UInt32, s LowCardinality(String)) ENGINE = MergeTree ORDER BY id;
      ${view('out', 'SELECT id, toUInt32(s) AS v FROM src')}`;
    const s = await deliver(
      t,
      sql,
      ['2', 'test', '3', ''].map((text, id) => ({ id, s: text })),
    );
    expect(await s.column('SELECT v FROM out ORDER BY id')).toEqual([2, 3]);
    expect(await letterList(s)).toEqual(['out_mv 1', 'out_mv 3']);
  });

  test('rows that fail only together, below an aggregate, are lettered as that set', async (t) => {
    const sql =
      SOURCE +
      view('groups', 'SELECT x, count() AS v FROM src GROUP BY x') +
      view('low', 'SELECT x, v + throwIf(v > 2) AS y FROM groups');
    const together = [5, 18, 31];
    const s = await deliver(
      t,
      sql,
      range(40).map((id) => ({ id, x: together.includes(id) ? 1000 : id })),
    );
    expect(await s.column('SELECT sum(v) FROM groups')).toEqual([40]);
    expect(await s.column('SELECT sum(y) FROM low')).toEqual([37]);
    expect((await s.letters()).map(({ offset, error }) => [offset, error.scope])).toEqual(
      together.map((id) => [id, 'set']),
    );
  });

  test.for([
    [
      'an aggregate in its partition key',
      'PARTITION BY intDiv(id, 10)',
      '',
      [
        [0, 3],
        [1, 2],
      ],
    ],
    ['a HAVING', '', 'HAVING v < 2', []],
  ])(
    'a healthy view with %s counts nothing twice when another view is sent fewer rows',
    async ([, key, having, groups], t) => {
      const sql = `${STANDARD}CREATE MATERIALIZED VIEW visits ENGINE = MergeTree ${key} ORDER BY id AS
      SELECT min(src.id) AS id, y, count() AS v FROM src GROUP BY y ${having}`;
      const s = await deliver(
        t,
        sql,
        [
          [0, 1],
          [1, 2],
          [2, 1],
          [3, 1],
          [15, 2],
        ].map(([id, y]) => ({ id, y, x: id === 1 ? 0 : 1 })),
      );
      expect((await s.db.rows('SELECT id, v FROM visits ORDER BY id')).map(Object.values)).toEqual(groups);
      expect(await letterList(s)).toEqual(['a_mv 1', 'a_mv 15']);
      await s.sql(MEND_A);
      await s.replay();
      expect(await contents(s)).toEqual(expected([0, 1, 2, 3, 15]));
    },
  );

  test('only the failing items of a message are lettered, in one letter, and replayed', async (t) => {
    const s = await deliver(t, STANDARD, [events(range(6), { x: [1, 4] })]);
    expect(await contents(s)).toEqual(expected(range(6), { x: [1, 4] }));
    expect(await s.letters()).toMatchObject([{ items: [1, 4] }]);
    await s.sql(MEND_A);
    await s.replay();
    expect(await contents(s)).toEqual(expected(range(6)));
  });

  test('in a flood a thousand rows are proved bad and the rest presumed', async (t) => {
    const sql = SOURCE + SUM_VIEW + view('out', 'SELECT id, throwIf(id > 0) AS v FROM src');
    const s = await deliver(
      t,
      sql,
      range(20_000).map((id) => ({ id, x: id === 0 ? 0 : 1 })),
    );
    expect(await s.column('SELECT sum(n) FROM total')).toEqual([20_000]);
    expect(await s.ids('out')).toEqual([0]);
    const letters = await s.letters();
    expect(letters).toHaveLength(19_999);
    expect(letters.filter(({ error }) => error.scope !== 'presumed').length).toBeGreaterThanOrEqual(1_000);
    expect(s.eventsOf('rows-isolated')[0].probes).toBeLessThan(1_200);
  });

  test('a clock default is the same in the table and in a view that got a later send', async (t) => {
    const sql = `CREATE TABLE src (id UInt32, x UInt32, at DateTime64(3) DEFAULT now64(3)) ENGINE = MergeTree PARTITION BY toDate(at) ORDER BY id;
      CREATE MATERIALIZED VIEW out ENGINE = MergeTree ORDER BY id AS SELECT id, at, intDiv(1, x) AS v FROM src;`;
    const s = await deliver(t, sql, events(range(3), { x: [1] }));
    expect(await s.column('SELECT uniqExact(at) FROM (SELECT at FROM src UNION ALL SELECT at FROM out)')).toEqual([1]);
  });
});

describe('the table itself', () => {
  test.for([
    ['a constraint', ', CONSTRAINT positive CHECK x > 0) ENGINE = MergeTree ORDER BY id'],
    ['a materialized column', ', m UInt8 MATERIALIZED intDiv(1, x)) ENGINE = MergeTree ORDER BY id'],
    ['its sort key', ') ENGINE = MergeTree ORDER BY (intDiv(1, x), id)'],
  ])('refuses a row by %s, which then reaches no view', async ([, rest], t) => {
    const sql = STANDARD.replace(') ENGINE = MergeTree ORDER BY id', rest);
    const s = await deliver(t, sql, events(ids, { x: [7], y: [8] }));
    expect(await contents(s)).toEqual(expected(except(ids, 7), { y: [8] }));
    expect(await letterList(s)).toEqual(['b_mv 8', 'table 7']);
  });

  test('a block over 150 partitions of the table and of a target writes no letter', async (t) => {
    const s = await deliver(
      t,
      STANDARD.replace(/ORDER BY id/, 'PARTITION BY id $&').replace(/(TABLE b .*)ORDER/, '$1PARTITION BY id ORDER'),
      events(range(150)),
    );
    expect(await contents(s)).toEqual(expected(range(150)));
    expect(await s.letters()).toEqual([]);
  });
});

describe('policies', () => {
  test('reject_row keeps the row out of every table, while another view dead-letters its own', async (t) => {
    const s = await deliver(t, STANDARD, events(ids, { x: [1, 2], y: [2, 3] }), {
      views: { a_mv: { on_error: 'reject_row' } },
    });
    expect(await contents(s)).toEqual(expected(except(ids, 1, 2), { y: [3] }));
    expect(await letterList(s)).toEqual(['b_mv 3', 'table 1', 'table 2']);
    expect((await s.letters()).find(({ stage }) => stage === 'table').view).toBe(`${s.db.name}.a_mv`);
    await s.sql(MEND_A);
    expect(await s.replay()).toMatchObject({ replayed: 2, failed: 1, newLetters: 1 });
    expect(await contents(s)).toEqual(expected(ids, { y: [2, 3] }));
  });

  test('halt writes nothing, and goes on by itself once the view is mended', async (t) => {
    const s = await Scenario.create(t, {
      sql: STANDARD,
      stream: { on_view_error: 'halt', views: { b_mv: { on_error: 'dead_letter' } } },
    });
    await s.send(events(ids, { x: [1], y: [3] }));
    const { health } = await s.start();
    await eventually(() =>
      expect(health.hold).toMatchObject({ code: 'view-halted', message: expect.stringContaining('a_mv') }),
    );
    expect(await contents(s)).toEqual(expected([]));
    expect(await s.letters()).toEqual([]);
    await s.sql('DROP TABLE a_mv');
    await eventually(() => expect(health.hold?.message).toContain('is gone'));
    await s.sql('CREATE MATERIALIZED VIEW a_mv TO a AS SELECT id FROM src');
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    expect(await contents(s)).toEqual(expected(ids, { y: [3] }));
    expect(health.isReady).toBe(true);
  });

  test('ignore costs that view the block, says so, and leaves the others their own policy', async (t) => {
    const s = await deliver(t, STANDARD, events(ids, { x: [1], y: [3] }), { views: { a_mv: { on_error: 'ignore' } } });
    expect(await contents(s)).toEqual(expected(ids, { x: ids, y: [3] }));
    expect(await letterList(s)).toEqual(['b_mv 3']);
    expect(s.eventsOf('view-lost-block')).toMatchObject([{ view: `${s.db.name}.a_mv`, rows: 100 }]);
  });

  test('a policy for a view that is not there holds, and names the nearest', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD, stream: { views: { plain_vm: { on_error: 'halt' } } } });
    expect(await s.catchUp()).toBe(false);
    expect(s.eventsOf('held')[0].hold.message).toContain(`did you mean "${s.db.name}.plain_mv"`);
  });

  test('at_least_once serves tables that cannot deduplicate, and a bad row doubles nothing', async (t) => {
    const bad = { x: [1, 2], y: [2, 3] };
    const s = await deliver(t, STANDARD, events(ids, bad), { delivery: 'at_least_once' });
    expect(await contents(s)).toEqual(expected(ids, bad));
    expect(await s.sql('SHOW CREATE TABLE src')).not.toContain('deduplication');
    await s.sql(MEND_A + MEND_B);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });
});

describe('faults that are no row’s', () => {
  test.for([
    [
      'throws on no rows',
      'SELECT id, intDiv(1, assumeNotNull((SELECT count() FROM lookup)) - 2) AS v FROM src',
      'INSERT INTO lookup VALUES (2)',
      'INSERT INTO lookup VALUES (1)',
    ],
    [
      'lacks a table',
      'SELECT id FROM src WHERE 1 IN (SELECT k FROM lookup)',
      'RENAME TABLE lookup TO away',
      'RENAME TABLE away TO lookup',
    ],
    ['lacks its target', 'SELECT id FROM src', 'RENAME TABLE out TO away', 'RENAME TABLE away TO out'],
  ])('a view that %s holds the stream with no letter, until it is mended', async ([, select, damage, mend], t) => {
    const lookup = 'CREATE TABLE lookup (k UInt8) ENGINE = Memory;\nINSERT INTO lookup VALUES (1);\n';
    const s = await Scenario.create(t, { sql: STANDARD + lookup + view('out', select) });
    await s.sql(damage);
    await s.send(events(ids));
    const { health } = await s.start();
    await eventually(() =>
      expect(health.hold).toMatchObject({ kind: 'setup', message: expect.stringContaining('out_mv') }),
    );
    await s.sql(mend);
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    expect(await contents(s)).toEqual(expected(ids));
    expect(await s.ids('out')).toEqual(ids);
    expect(await s.letters()).toEqual([]);
  });

  test('too many parts in a healthy view, hidden while errors are ignored, costs it no row', async (t) => {
    const bad = { x: [5, 25, 45, 65, 85] };
    const s = await Scenario.create(t, { sql: STANDARD, stream: { block: { max_rows: 20 } } });
    await s.sql('ALTER TABLE plain MODIFY SETTING parts_to_throw_insert = 2;\nSYSTEM STOP MERGES plain');
    await s.send(events(ids, bad));
    const { health } = await s.start();
    await eventually(() =>
      expect(health.hold).toMatchObject({ kind: 'passing', message: expect.stringContaining('Too many parts') }),
    );
    await s.sql('SYSTEM START MERGES plain');
    await eventually(async () => {
      await s.sql('OPTIMIZE TABLE plain');
      expect(s.eventsOf('block-closed')).toHaveLength(5);
    });
    expect(await contents(s)).toEqual(expected(ids, bad));
    expect(await s.letters()).toHaveLength(5);
  });
});
