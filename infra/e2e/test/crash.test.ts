import { readStatus, resumeStream } from '@viewgate/gateway';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, MEND_B, range, STANDARD } from './graphs.ts';

const ids = range(40);
const BAD = { x: [3, 9], y: [9, 20, 21] };
const LETTERS = ['a_mv 3', 'a_mv 9', 'b_mv 20', 'b_mv 21', 'b_mv 9', 'decode 99'];

/** A killed member is waited for until its session times out. */
async function create(t, messages, options = {}) {
  const kafka = { brokers: stackAddresses().brokers, group: uniqueName(), session_timeout: '2s' };
  const stream = { block: { max_wait: '10s' }, ...options.stream };
  const s = await Scenario.create(t, { sql: STANDARD, partitions: 3, config: { kafka }, ...options, stream });
  await s.send(messages);
  return s;
}

const poisoned = (t) => create(t, [...events(ids, BAD), '{"id":99,"x":"many"}']);

const CLEAN_STEPS = [
  'joined#1',
  'block-filled#1',
  'block-sealed#1',
  'insert-sent#1',
  'block-delivered#1',
  'block-closed#1',
];
const POISONED_STEPS = [
  'block-sealed#1',
  'letters-written#1',
  'progress-noted#1',
  'insert-refused#1',
  'rows-isolated#1',
  'rows-isolated#2',
  'progress-noted#2',
  'insert-sent#1',
  'letters-written#2',
  'letters-written#3',
  'progress-noted#3',
  'insert-sent#2',
  'progress-noted#4',
  'insert-sent#3',
  'progress-noted#5',
  'block-delivered#1',
];

describe.concurrent('kill -9 and a restart leave every row once', () => {
  test('these are all the steps', async (t) => {
    expect(await (await create(t, events(ids))).crashAt('run', 'never')).toEqual(CLEAN_STEPS);
    expect((await (await poisoned(t)).crashAt('run', 'never')).slice(2, -1)).toEqual(POISONED_STEPS);
  });

  test.for(CLEAN_STEPS)('in a clean block, at %s', async (step, t) => {
    const s = await create(t, events(ids));
    await s.crashAt('run', step);
    // What comes later must not join the block that is rebuilt.
    await s.send(events(range(5, 40)));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(range(45)));
  });

  test.for(POISONED_STEPS)('in a poisoned block, at %s', async (step, t) => {
    const s = await poisoned(t);
    await s.crashAt('run', step);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, BAD));
    expect(await letterList(s)).toEqual(LETTERS);
  });

  test.for([
    ['letters-written#2', MEND_A],
    ['progress-noted#3', MEND_B],
    ['insert-sent#2', MEND_A + MEND_B],
    ['progress-noted#4', MEND_A],
  ])('at %s, with views mended before the restart and letters replayed after it', async ([step, mend], t) => {
    const s = await poisoned(t);
    await s.crashAt('run', step);
    await s.sql(mend);
    expect(await s.catchUp()).toBe(true);
    await s.sql(MEND_A + MEND_B);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('recovery takes back no letter that is still due, since a late tombstone would erase it for good', async (t) => {
    const s = await poisoned(t);
    await s.crashAt('run', 'letters-written#3');
    const written = await s.withStream(({ store }) => store.topic.offsetAt('latest'));
    expect(await s.catchUp()).toBe(true);
    const keys = [];
    await s.withStream(async ({ store: { topic } }) =>
      topic.visit(written, await topic.offsetAt('latest'), (key) => keys.push(key)),
    );
    expect(keys.filter((key) => !key.startsWith('note:'))).toEqual([]);
    expect(await letterList(s)).toEqual(LETTERS);
  });

  test('a view that is only half mended before the restart gets letters for the rest, with no hold', async (t) => {
    const s = await poisoned(t);
    await s.crashAt('run', 'insert-sent#1');
    await s.sql('ALTER TABLE a_mv MODIFY QUERY SELECT id, throwIf(id = 9) AS v FROM $db.src');
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, { ...BAD, x: [9] }));
  });

  test('the check can fail: with no deduplication window, the same kill doubles the block', async (t) => {
    const s = await create(t, events(ids), { stream: { delivery: 'at_least_once' } });
    await s.crashAt('run', 'insert-sent#1');
    await s.catchUp();
    expect(await contents(s)).toEqual(expected(ids.flatMap((id) => [id, id])));
  });

  test.for(['insert-sent#1', 'progress-noted#1'])(
    'between the inserts into two routed tables, at %s',
    async (step, t) => {
      const sql = `${STANDARD}CREATE TABLE audit (id UInt32) ENGINE = MergeTree ORDER BY id`;
      const routes = [
        { when: { field: 'y', equals: 1 }, table: 'audit' },
        { when: { field: 'id', equals: 1 }, drop: true },
      ];
      const s = await create(t, events(ids), { sql, stream: { routes } });
      await s.crashAt('run', step);
      expect(await s.catchUp()).toBe(true);
      expect(await s.ids('audit')).toEqual(ids.filter((id) => id % 5 === 0));
      expect(await contents(s)).toEqual(expected(ids.filter((id) => id % 5 !== 0 && id !== 1)));
    },
  );

  test.for(['insert-sent#1', 'winners-recorded#1'])('with dedupe, at %s', async (step, t) => {
    const s = await create(t, events([...ids, ...ids]), { stream: { dedupe: { key: 'id' } } });
    await s.crashAt('run', step);
    await s.send(events(range(45)));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(range(45)));
  });
});

describe.concurrent('a replay that is killed and run again counts each row once', () => {
  const REPLAY_STEPS = [
    'progress-noted#1',
    'replay-sealed#1',
    'insert-refused#1',
    'rows-isolated#1',
    'rows-isolated#2',
    'progress-noted#2',
    'letters-written#1',
    'insert-sent#1',
    'letters-written#2',
    'progress-noted#3',
    'insert-sent#2',
    'replay-delivered#1',
    'replay-closed#1',
  ];

  /** After a partial mend, row 1 passes, row 2 fails again and row 3 fails further down. */
  async function halfMended(t) {
    const s = await create(t, events(range(6), { x: [1, 2, 3] }), { partitions: 1 });
    await s.catchUp();
    await s.sql(`ALTER TABLE a_mv MODIFY QUERY SELECT id, throwIf(id = 2) AS v FROM $db.src;
      ALTER TABLE aa_mv MODIFY QUERY SELECT id, throwIf(id = 3) AS v FROM $db.a`);
    return s;
  }

  test('these are all the steps', async (t) => {
    expect(await (await halfMended(t)).crashAt('replay', 'never')).toEqual(REPLAY_STEPS);
  });

  test.for(REPLAY_STEPS)('at %s', async (step, t) => {
    const s = await halfMended(t);
    await s.crashAt('replay', step);
    await s.replay();
    expect(await contents(s)).toEqual({ ...expected(range(6), { x: [2] }), aa: [0, 1, 4, 5] });
    expect(await letterList(s)).toEqual(['a_mv 2', 'a_mv>aa_mv 3']);
  });

  test('one whose view is then dropped is given up by --skip, and blocks no other', async (t) => {
    const s = await halfMended(t);
    await s.crashAt('replay', 'replay-sealed#1');
    await s.sql('DROP TABLE a_mv');
    await expect(s.replay()).rejects.toMatchObject({ fix: expect.stringContaining('--skip') });
    expect(await s.replay({ skip: true })).toMatchObject({ orphaned: 3 });
  });

  test('and it leaves alone the letters of a block that is still open', async (t) => {
    const s = await poisoned(t);
    await s.crashAt('run', 'progress-noted#3');
    expect(await s.replay()).toMatchObject({ replayed: 0, unsettled: LETTERS.length });
  });
});

describe.concurrent('a resend that could double is held for a person', () => {
  const crashed = async (t, step = 'insert-sent#1') => {
    const s = await create(t, events(ids));
    await s.crashAt('run', step);
    return s;
  };
  const heldAs = async (s, code) => {
    expect(await s.catchUp()).toBe(false);
    expect(await s.withStream(readStatus)).toMatchObject({ state: 'held', holds: [{ kind: 'judgement', code }] });
  };

  test('a renamed view; --skip goes on without the block', async (t) => {
    const s = await crashed(t);
    await s.sql('RENAME TABLE total_mv TO counter_mv');
    await heldAs(s, 'view-changed');
    await s.withStream((context) => resumeStream(context, 'skip'));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('a window that other inserts have filled; --resend sends the block', async (t) => {
    const s = await crashed(t, 'block-sealed#1');
    await s.sql(`ALTER TABLE plain MODIFY SETTING non_replicated_deduplication_window = 2;
      ${range(3, 40)
        .map((id) => `INSERT INTO src SETTINGS async_insert = 0 VALUES (${id}, 1, 1);`)
        .join('\n')}`);
    await heldAs(s, 'window-passed');
    await s.withStream((context) => resumeStream(context, 'resend'));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(range(43)));
  });

  test('a column that no longer takes what was inserted', async (t) => {
    const s = await crashed(t);
    await s.sql("ALTER TABLE src ADD COLUMN id2 Enum8('a' = 1)");
    await s.configure({ columns: { id2: { field: 'id' } } });
    await heldAs(s, 'columns-changed');
    expect(await s.letters()).toEqual([]);
  });

  test('a row that may be stored and that the table now refuses', async (t) => {
    const s = await crashed(t);
    await s.sql('ALTER TABLE src ADD CONSTRAINT small CHECK id != 2');
    await heldAs(s, 'view-changed');
    expect(await s.letters()).toEqual([]);
  });

  test('routes that have changed', async (t) => {
    const s = await crashed(t);
    await s.configure({ routes: [{ when: { field: 'id', equals: 1 }, table: 'plain' }] });
    await heldAs(s, 'routing-changed');
  });

  test('but a new view, or a target made again, is simply filled', async (t) => {
    const s = await crashed(t);
    await s.sql(`CREATE MATERIALIZED VIEW late ENGINE = MergeTree ORDER BY id AS SELECT id FROM src;
      CREATE OR REPLACE TABLE plain (id UInt32) ENGINE = MergeTree ORDER BY id`);
    await s.prepare();
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids));
    expect(await s.ids('late')).toEqual(ids);
  });
});
