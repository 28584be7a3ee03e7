import { pauseStream, readStatus, resumeStream } from '@viewgate/gateway';
import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, range, SOURCE, STANDARD, view } from './graphs.ts';
import { admin } from './kafka-admin.ts';

const closedRows = (s) => s.eventsOf('block-closed').map(({ rows }) => rows);
const arrived = (s, count) => eventually(async () => expect(await s.db.count('src')).toBe(count));
const resume = (s, verdict) => s.withStream((context) => resumeStream(context, verdict));

describe.concurrent('blocks', () => {
  test('one block spans 48 partitions', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE, partitions: 48, stream: { block: { max_wait: '10s' } } });
    await s.send(events(range(480)));
    await s.catchUp();
    expect(s.eventsOf('block-sealed')).toMatchObject([{ partitions: 48 }]);
    expect(await s.ids('src')).toEqual(range(480));
  });

  test('rows bound a block, even inside a batch', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE, stream: { block: { max_rows: 40, max_wait: '10s' } } });
    await s.send(events(range(100)));
    await s.catchUp();
    expect(closedRows(s)).toEqual([40, 40, 20]);
    expect(await s.ids('src')).toEqual(range(100));
  });

  test('bytes bound a block', async (t) => {
    const sql = 'CREATE TABLE src (id UInt32, text String) ENGINE = MergeTree ORDER BY id';
    const s = await Scenario.create(t, { sql, stream: { block: { max_bytes: '1MB', max_wait: '10s' } } });
    await s.send(range(50).map((id) => ({ id, text: 'x'.repeat(100_000) })));
    await s.catchUp();
    expect(Math.max(...closedRows(s))).toBeLessThanOrEqual(11);
    expect(await s.ids('src')).toEqual(range(50));
  });

  test('the wait grows with the partitions that an insert touches, shrinks again, and status says why', async (t) => {
    const sql =
      SOURCE.replace('ORDER BY', 'PARTITION BY x ORDER BY') +
      view('a', 'SELECT id FROM src') +
      view('b', 'SELECT id FROM src');
    const s = await Scenario.create(t, { sql, stream: { block: { min_wait: '100ms', max_wait: '2s' } } });
    await s.start();
    const untilChosen = (partitions, words) =>
      eventually(async () => {
        await s.send(range(partitions).map((x) => ({ id: 1, x })));
        expect((await s.withStream(readStatus)).choices).toEqual([
          expect.stringContaining(words),
          expect.stringContaining('in parallel'),
        ]);
      }, 50_000);
    await untilChosen(10, 'up to 2 s: an insert writes about 12 parts; max_wait allows no longer');
    await untilChosen(1, 'up to 0.75 s: an insert writes about 3 parts');
  });

  test('bad messages are one letter each, and their neighbours land', async (t) => {
    const s = await Scenario.create(t, { sql: STANDARD });
    await s.send([...events([0]), '{"id":1,"x":', '{"id":2,"x":-1}', null, ...events([3])]);
    await s.catchUp();
    expect(await contents(s)).toEqual(expected([0, 3]));
    expect(await s.letters()).toMatchObject([
      { stage: 'decode', offset: 1, value: '{"id":1,"x":' },
      { stage: 'decode', offset: 2, error: { column: 'x', message: expect.stringContaining('x') } },
    ]);
  });

  test('a batch of only tombstones moves the offsets on', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.send([null, null]);
    expect(await s.catchUp()).toBe(true);
    expect(s.eventsOf('block-filled')).toMatchObject([{ rows: 0, counts: { tombstones: 2 } }]);
    expect(await s.letters()).toEqual([]);
  });

  test('a batch past the limit on decompressed size is one letter, which replays once the limit is raised', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE, stream: { limits: { decompressed_size: '10kB' } } });
    await s.send(events(range(2000)));
    await s.send(events([2000]));
    await s.catchUp();
    expect(await s.ids('src')).toEqual([2000]);
    expect(await s.letters()).toMatchObject([{ stage: 'decode', batch: true, offset: 0 }]);
    expect(await s.replay()).toMatchObject({ replayed: 0, failed: 1 });
    await s.configure({ limits: {} });
    expect(await s.replay()).toMatchObject({ replayed: 2000, failed: 0 });
    expect(await s.ids('src')).toEqual(range(2001));
  });
});

describe.concurrent('groups', () => {
  test('members come and go under load, and every row lands once', async (t) => {
    const config = { kafka: { brokers: stackAddresses().brokers, group: uniqueName(), session_timeout: '3s' } };
    const s = await Scenario.create(t, { sql: STANDARD, partitions: 6, config });
    const bad = { x: [7, 207, 407] };
    const members = [];
    for (const round of range(5)) {
      if (round < 3) members.push(await s.start());
      else await members.shift().stop();
      await s.send(events(range(100, 100 * round), bad));
      await eventually(() => expect(s.eventsOf('joined').at(-1)?.partitions).toBe(6 / members.length));
    }
    await eventually(async () => expect((await s.withStream(readStatus)).lag).toBe(0));
    expect(await contents(s)).toEqual(expected(range(500), bad));
    expect(await letterList(s)).toEqual(['a_mv 207', 'a_mv 407', 'a_mv 7']);
    expect(s.eventsOf('joined').map(({ partitions }) => partitions)).toEqual(expect.arrayContaining([6, 3, 2]));
  });

  test('a member frozen after sealing wakes to find its block written, and sends nothing', async (t) => {
    const config = { kafka: { brokers: stackAddresses().brokers, group: uniqueName(), session_timeout: '2s' } };
    const s = await Scenario.create(t, { sql: SOURCE, config });
    await s.sql('ALTER TABLE src MODIFY SETTING non_replicated_deduplication_window = 2');
    await s.send(events([0]));
    const frozen = s.freezeAt('block-sealed#1');
    await eventually(async () => expect((await s.withStream(readStatus)).openBlocks).toHaveLength(1));
    await s.start();
    for (const id of range(4, 1)) {
      await arrived(s, id);
      await s.send(events([id]));
    }
    await arrived(s, 5);
    frozen.kill('SIGCONT');
    const { stdout } = await frozen;
    expect(stdout).not.toContain('insert-sent');
    expect(await s.ids('src')).toEqual(range(5));
  });

  test("one stream's trouble does not stop another", async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    const stream = { topic: s.topic, table: 'src' };
    await s.configure(
      {},
      { streams: { a: { ...stream, table: 'nowhere' }, b: { ...stream, topic: uniqueName() }, main: stream } },
    );
    await s.send(events(range(5)));
    expect(await s.catchUp()).toBe(false);
    expect(await s.ids('src')).toEqual(range(5));
    expect(
      s
        .eventsOf('held')
        .map(({ hold }) => hold.code)
        .sort(),
    ).toEqual(['table-missing', 'topic-missing']);
  });

  test('a pattern takes every matching topic but the dead letters, and partitions that are added', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.kafka.createTopic(`${s.topic}-more`, { partitions: 2 });
    await s.configure({ topic: undefined, topic_pattern: `${s.topic}.*`, dead_letter_topic: `${s.topic}-letters` });
    await s.send([...events([0]), 'broken']);
    await s.send(events([1, 2]), `${s.topic}-more`);
    await s.start();
    await arrived(s, 3);
    await admin(`create_partitions([NewPartitions('${s.topic}', 2)])`);
    await eventually(async () => expect((await s.kafka.describeTopic(s.topic)).partitions).toBe(2));
    await s.send(events([3, 4]));
    await arrived(s, 5);
    expect(await s.letters()).toHaveLength(1);
  });

  test('a pause stops a running member and outlasts it, until resume', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE });
    const member = await s.start();
    await s.withStream(pauseStream);
    await s.send(events(range(3)));
    await eventually(() => expect(member.health.isPaused).toBe(true));
    await member.stop();
    expect(await s.catchUp()).toBe(false);
    expect(await s.withStream(readStatus)).toMatchObject({ state: 'paused', lag: 3 });
    await resume(s);
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('src')).toEqual(range(3));
  });
});

describe.concurrent('set-up', () => {
  test('with no table, and then no window, the stream is unready and loses nothing', async (t) => {
    const s = await Scenario.create(t, { isPrepared: false });
    await s.send(events(range(10)));
    const { health } = await s.start();
    await eventually(() => expect(health.hold?.code).toBe('table-missing'));
    await s.sql(SOURCE);
    await eventually(() =>
      expect(health.hold?.fix).toContain('MODIFY SETTING non_replicated_deduplication_window = 10000'),
    );
    expect(health.isReady).toBe(false);
    await s.prepare();
    await s.send(events([10]));
    await arrived(s, 11);
    expect(health.isReady).toBe(true);
    expect(await s.letters()).toEqual([]);
  });

  test.for([
    ['cannot deduplicate', 'CREATE MATERIALIZED VIEW out ENGINE = Memory AS SELECT id FROM src', 'no-dedup-window'],
    [
      'is partitioned by the clock',
      'CREATE MATERIALIZED VIEW out ENGINE = MergeTree PARTITION BY day ORDER BY id AS SELECT id, toDate(now()) AS day FROM src',
      'unstable-partition',
    ],
  ])('a target that %s holds the stream', async ([, sql, code], t) => {
    const s = await Scenario.create(t, { sql: SOURCE + sql });
    await s.send(events([1]));
    expect(await s.catchUp()).toBe(false);
    expect(await s.withStream(readStatus)).toMatchObject({ holds: [{ code }] });
    expect(await s.db.count('src')).toBe(0);
  });

  test('a column that is added while a block fills is filled, and a view that is made again names its gap', async (t) => {
    const s = await Scenario.create(t, {
      sql: SOURCE + view('out', 'SELECT id FROM src'),
      stream: { block: { max_rows: 2, max_wait: '1m' } },
    });
    await s.start();
    await s.send(events(range(3)));
    await eventually(() => expect(closedRows(s)).toEqual([2]));
    await s.sql(
      'ALTER TABLE src ADD COLUMN note String;\nDROP TABLE out_mv;\nCREATE MATERIALIZED VIEW out_mv TO out AS SELECT id FROM src',
    );
    await s.send([{ id: 3, note: 'new' }]);
    await arrived(s, 4);
    expect(await s.column('SELECT note FROM src ORDER BY id')).toEqual(['', '', '', 'new']);
    expect(
      s
        .eventsOf('graph-changed')
        .map(({ message }) => message)
        .join(),
    ).toMatch(/out_mv was made again: .* gap for rows inserted between/);
  });
});

describe.concurrent('a stream that has lost its place holds, and says why', () => {
  async function afterFive(t) {
    const s = await Scenario.create(t, { sql: SOURCE });
    await s.send(events(range(5)));
    await s.catchUp();
    return s;
  }
  async function expectHold(s, code, words) {
    const hold = { kind: 'judgement', code, message: expect.stringContaining(words) };
    expect(await s.catchUp()).toBe(false);
    expect(s.eventsOf('held').at(-1).hold).toMatchObject(hold);
    expect(await s.withStream(readStatus)).toMatchObject({ state: 'held', holds: [hold] });
    await expect(resume(s)).rejects.toThrow('--skip');
  }

  test('records were deleted before it read them', async (t) => {
    const s = await afterFive(t);
    await s.send(events(range(7, 5)));
    await admin(`delete_records([At('${s.topic}', 0, 10)])`);
    await expectHold(s, 'offset-gap', 'offsets 5 to 9');
    await resume(s, 'skip');
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('src')).toEqual([...range(5), 10, 11]);
  });

  test('the topic was made again, and reuses offsets', async (t) => {
    const s = await afterFive(t);
    await admin(`delete_topics(['${s.topic}'])`);
    await eventually(async () => expect(await s.kafka.describeTopic(s.topic)).toBeUndefined());
    await s.kafka.createTopic(s.topic, { partitions: 1 });
    await s.kafka.producer().send(
      { topic: s.topic, partition: 0 },
      range(8, 5).map((id) => ({ key: null, value: Buffer.from(`{"id":${id}}`), headers: [], timestamp: Date.now() })),
    );
    await expectHold(s, 'topic-recreated', 'made again');
    await resume(s, 'skip');
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('src')).toEqual(range(13));
  });

  test("the group's offsets are gone", async (t) => {
    const s = await afterFive(t);
    await admin(`delete_consumer_groups(['${s.topic}.main'])`);
    await expectHold(s, 'offsets-lost', 'expired');
    await resume(s, 'resend');
    expect(await s.catchUp()).toBe(true);
    expect(await s.db.count('src')).toBe(10);
  });

  test('but offsets that a person set are simply taken', async (t) => {
    const s = await afterFive(t);
    await admin(`alter_consumer_group_offsets([Of('${s.topic}.main', [At('${s.topic}', 0, 3)])])`);
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('src')).toEqual([0, 1, 2, 3, 3, 4, 4]);
  });
});
