import { pauseStream, readStatus, resumeStream } from '@viewgate/gateway';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, range, SOURCE, SUM_VIEW } from './graphs.ts';

const arrived = (s, count) => eventually(async () => expect(await s.db.count('src')).toBe(count));
const kafka = (s, more) => ({ kafka: { brokers: stackAddresses().brokers, group: s.topic, ...more } });

async function expectOnce(s, count) {
  expect(await s.ids('src')).toEqual(range(count));
  expect(await s.column('SELECT sum(n) FROM total')).toEqual([count]);
}

describe.concurrent('size', () => {
  // Making a thousand would stall the broker for every other test, so the benchmark `partitions` does that.
  test('a block over 100 partitions is sealed in one commit, and recovered whole after a kill', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 100 });
    await s.configure({ block: { max_wait: '30s' } }, kafka(s, { instance_id: 'pod-0' }));
    await s.send(events(range(2000)));
    await s.crashAt('run', 'insert-sent#1');
    expect((await s.withStream(readStatus)).openBlocks).toMatchObject([{ records: 2000 }]);
    expect(await s.catchUp()).toBe(true);
    expect(s.eventsOf('block-closed')).toMatchObject([{ rows: 2000 }]);
    await expectOnce(s, 2000);
  });

  // Kafka stores the group's name with each offset, so a long one does for 40 partitions what 3,000 do by themselves.
  test('a member with more partitions than fit in one commit fills blocks from fewer, and can be paused', async (t) => {
    const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 40 });
    await s.configure({}, kafka(s, { group: s.topic.padEnd(30_000, '-') }));
    await s.send(events(range(200)));
    expect(await s.catchUp()).toBe(true);
    await expectOnce(s, 200);
    expect(Math.max(...s.eventsOf('block-sealed').map(({ partitions }) => partitions))).toBeLessThan(34);
    await s.withStream(pauseStream);
    const offsets = await s.withStream((context) => context.kafka.committedOffsets(context.stream.group));
    expect(offsets.filter(({ metadata }) => JSON.parse(metadata).paused)).toHaveLength(40);
  });

  test('busy streams take turns at a small budget, and a held one keeps none of them waiting', async (t) => {
    const [names, count] = [range(12).map((at) => `s${at}`), 3000];
    const s = await Scenario.create(t, {
      partitions: 2,
      sql: `CREATE TABLE src (id UInt32, note String) ENGINE = MergeTree ORDER BY id;
        CREATE TABLE stuck AS src;
        CREATE MATERIALIZED VIEW stuck_mv ENGINE = MergeTree ORDER BY id AS SELECT id, throwIf(id = 700) AS v FROM stuck`,
    });
    const streamOf = (name, more = {}) => [name, { topic: s.topic, table: 'src', ...more }];
    const held = streamOf('main', { table: 'stuck', on_view_error: 'halt' });
    await s.configure(
      {},
      { memory: '8MB', streams: Object.fromEntries([held, ...names.map((name) => streamOf(name))]) },
    );
    await s.prepare();
    for (const from of range(30)) {
      await s.send(
        range(100, 100 * from).map((id) => ({ id, note: crypto.getRandomValues(Buffer.alloc(150)).toString('hex') })),
      );
    }
    const { health } = await s.start();
    await arrived(s, names.length * count);
    expect(await s.column('SELECT DISTINCT count() FROM src GROUP BY id')).toEqual([names.length]);
    await eventually(() => expect(health.hold?.code).toBe('view-halted'));
    const sizes = s.eventsOf('block-filled').map(({ bytes }) => bytes);
    expect(sizes.length).toBeGreaterThan(2 * names.length);
    expect(Math.max(...sizes)).toBeLessThan(2 << 20);
  });
});

describe.concurrent('a rebalance', () => {
  test('ships the block that was filling, and a dedupe stream goes on dropping repeats', async (t) => {
    const stream = { block: { max_wait: '1h' }, dedupe: { key: 'id', window: '1h' } };
    const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 2, stream });
    await s.send(events(range(10)));
    await s.start();
    const rebalance = async () => {
      const joins = s.eventsOf('joined').length;
      const other = await s.start();
      await eventually(() => expect(s.eventsOf('joined').length).toBeGreaterThan(joins + 1));
      await other.stop();
    };
    const rebalanceUntil = (count) =>
      eventually(async () => {
        await rebalance();
        expect(await s.db.count('src')).toBeGreaterThanOrEqual(count);
      });
    await rebalanceUntil(10);
    await s.send(events(range(20)));
    await rebalanceUntil(20);
    await expectOnce(s, 20);
  });
});

describe.concurrent('a static member', () => {
  const create = async (t, session_timeout) => {
    const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 2 });
    const as = (instance_id, top = {}) => s.configure({}, { ...kafka(s, { instance_id, session_timeout }), ...top });
    return Object.assign(s, { as });
  };
  const shares = async (s) => (await s.kafka.groupMembers(`${s.topic}.main`)).map(({ assigned }) => assigned.length);

  test('that is killed and comes back finishes its open block, and the other member notices nothing', async (t) => {
    const s = await create(t, '60s');
    await s.as('pod-0');
    const other = await s.start();
    await s.as('pod-1');
    const first = await s.start();
    await eventually(() => expect(first.health.isStarted && other.health.partitions).toBe(1));
    await first.stop();
    const rejoins = [];
    other.connections.listen((_, { event }) => event === 'joined' && rejoins.push(event));

    await s.send(events(range(10)));
    await s.crashAt('run', 'insert-sent#1');
    await s.start();
    await s.send(events(range(10, 10)));
    await arrived(s, 20);
    expect(s.eventsOf('block-recovering')).toHaveLength(1);
    expect(rejoins).toEqual([]);
    await expectOnce(s, 20);

    await s.withStream(pauseStream);
    await eventually(() => expect(other.health.isPaused).toBe(true));
    await s.withStream((context) => resumeStream(context));
    await s.send(events(range(10, 20)));
    await arrived(s, 30);
  });

  test('that comes back to other topics gets a new assignment', async (t) => {
    const s = await create(t, '60s');
    await s.as('pod-0');
    expect(await s.catchUp()).toBe(true);
    await s.kafka.createTopic(`${s.topic}-more`);
    await s.send(events(range(3)), `${s.topic}-more`);
    await s.configure({ topic: [s.topic, `${s.topic}-more`] }, kafka(s, { instance_id: 'pod-0' }));
    expect(await s.catchUp()).toBe(true);
    await expectOnce(s, 3);
  });

  test('has an id for each worker, and is held while another process has its id', async (t) => {
    const s = await create(t, '60s');
    await s.as('pod-0');
    const displaced = await s.start();
    await eventually(() => expect(displaced.health.isReady).toBe(true));
    await s.as('pod-0', { workers: 2 });
    s.cli('run');
    await eventually(async () => expect(await shares(s)).toEqual([1, 1]));
    await eventually(() =>
      expect(displaced.health.hold).toMatchObject({ kind: 'setup', code: 'instance-in-use', fix: expect.any(String) }),
    );
    await s.send(events(range(10)));
    await arrived(s, 10);
    await expectOnce(s, 10);
  });
});
