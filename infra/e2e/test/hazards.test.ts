import { Gateway, readStatus, resumeStream } from '@viewgate/gateway';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { API, LOSE_RESPONSE, startProxy } from '../../../shared/kafka/test/proxy.ts';
import { Scenario } from '../src/scenario.ts';
import { events, letterList, range, SOURCE, SUM_VIEW, view } from './graphs.ts';
import { admin } from './kafka-admin.ts';

const sql = SOURCE + SUM_VIEW;
const kafka = (s, more) => ({ kafka: { brokers: stackAddresses().brokers, group: s.topic, ...more } });
const holdsOf = async (s) => (await s.withStream(readStatus)).holds;

/** As a static member, so that the next run need not wait for the killed one's session to end. */
async function killedAt(t, step, options, messages) {
  const s = await Scenario.create(t, options);
  await s.configure({ block: { max_wait: '10s' } }, kafka(s, { instance_id: 'only', session_timeout: '2s' }));
  await s.send(messages);
  await s.crashAt('run', step);
  return s;
}

async function expectRows(s, ids) {
  expect(await s.ids('src')).toEqual(ids);
  expect(await s.column('SELECT sum(n) FROM total')).toEqual([ids.length]);
}

async function release(s, code, verdict) {
  expect(await s.catchUp()).toBe(false);
  expect(await holdsOf(s)).toMatchObject([
    { kind: 'judgement', code, fix: expect.stringContaining('viewgate resume') },
  ]);
  await s.withStream((context) => resumeStream(context, verdict));
  expect(await s.catchUp()).toBe(true);
}

test('a commit whose answer is lost, of a seal or of a close, leaves every row once', async (t) => {
  const proxy = await startProxy(stackAddresses().brokers[0]!);
  const s = await Scenario.create(t, { sql, partitions: 2 });
  await s.configure({}, kafka(s, { brokers: [proxy.address] }));
  const { connections } = await s.start();
  const steps = ['block-filled', 'block-delivered'];
  connections.listen((_, { event }) => {
    if (event === steps[0] && steps.shift()) proxy.interfere(API.commit, LOSE_RESPONSE);
  });
  await s.send(events(range(10)));
  await eventually(() => expect(s.eventsOf('joined')).toHaveLength(3));
  await eventually(async () => expect(await s.withStream(readStatus)).toMatchObject({ lag: 0, openBlocks: [] }));
  expect(s.eventsOf('block-recovering')).toHaveLength(1);
  await expectRows(s, range(10));
});

test.for(['block-filled', 'block-delivered'])(
  'a commit after %s that the broker takes for one partition only holds, and --resend leaves every row once',
  async (step, t) => {
    const proxy = await startProxy(stackAddresses().brokers[0]!);
    const s = await Scenario.create(t, { sql, partitions: 2 });
    await s.configure({ block: { max_wait: '10s' } }, kafka(s, { brokers: [proxy.address] }));
    await s.send(events(range(10)));
    // Before an entry's metadata lie its partition, its offset and the metadata's length.
    const alter = (request) => void request.writeInt32BE(99, request.lastIndexOf('{"viewgate"') - 14);
    await s.withStream((_, connections) => {
      connections.listen((_, { event }) => event === step && proxy.interfere(API.commit, { alter }));
      return new Gateway(connections).run({ stopping: t.signal, untilCaughtUp: true });
    });
    await release(s, 'intent-incomplete', 'resend');
    await expectRows(s, range(10));
  },
);

describe.concurrent('an open block', () => {
  test('that has lost a partition to a reset holds, and --resend finishes the rest', async (t) => {
    const s = await killedAt(t, 'block-sealed#1', { sql, partitions: 2 }, events(range(6)));
    await eventually(async () => expect(await s.kafka.groupMembers(`${s.topic}.main`)).toEqual([]));
    await admin(`alter_consumer_group_offsets([Of('${s.topic}.main', [At('${s.topic}', 1, 0)])])`);
    await release(s, 'intent-incomplete', 'resend');
    await expectRows(s, range(6));
  });

  test('that has lost records to retention holds, and --resend writes what is left', async (t) => {
    const s = await killedAt(t, 'block-sealed#1', { sql }, events(range(6)));
    await admin(`delete_records([At('${s.topic}', 0, 2)])`);
    expect(await s.catchUp()).toBe(false);
    expect(await holdsOf(s)).toContainEqual(expect.objectContaining({ code: 'sealed-records-gone' }));
    await s.withStream((context) => resumeStream(context, 'resend'));
    expect(await s.catchUp()).toBe(true);
    await expectRows(s, range(4, 2));
  });

  test('whose partition key defaults to the clock goes to the same partition after a restart', async (t) => {
    const table = `CREATE TABLE src (id UInt32, at DateTime64(3) DEFAULT now64(3)) ENGINE = MergeTree PARTITION BY toString(at) ORDER BY id;\n`;
    const s = await killedAt(t, 'insert-sent#1', { sql: table + SUM_VIEW }, events(range(3)));
    expect(await s.catchUp()).toBe(true);
    await expectRows(s, range(3));
  });

  test('with text that a view below a view cannot cast gives one letter across a restart', async (t) => {
    const graph = `CREATE TABLE src (id UInt32, s String) ENGINE = MergeTree ORDER BY id;
      CREATE TABLE mid AS src;
      CREATE MATERIALIZED VIEW mid_mv TO mid AS SELECT * FROM src;
      ${view('out', 'SELECT id, toUInt32(s) AS v FROM mid')}`;
    const messages = ['2', 'test', '3'].map((text, id) => ({ id, s: text }));
    const s = await killedAt(t, 'letters-written#1', { sql: graph }, messages);
    expect(await s.catchUp()).toBe(true);
    expect([await s.ids('src'), await s.ids('mid')]).toEqual([range(3), range(3)]);
    expect(await s.column('SELECT v FROM out ORDER BY id')).toEqual([2, 3]);
    expect(await letterList(s)).toEqual(['mid_mv>out_mv 1']);
  });
});

describe.concurrent('a running stream', () => {
  test('with a trickle on 48 partitions inserts once in each max_wait', async (t) => {
    const s = await Scenario.create(t, { sql, partitions: 48, stream: { block: { max_wait: '500ms' } } });
    await s.start();
    const started = performance.now();
    let sent = 0;
    await eventually(async () => {
      await s.send(events(range(48, 48 * sent++)));
      expect(s.eventsOf('insert-sent').length).toBeGreaterThan(2);
    });
    await eventually(() => expectRows(s, range(48 * sent)));
    expect(s.eventsOf('insert-sent').length).toBeLessThanOrEqual((performance.now() - started) / 500 + 1);
  });

  test('that cannot join its group says why in status, for as long as it tries', async (t) => {
    const s = await Scenario.create(t, { sql });
    await s.configure({}, kafka(s, { session_timeout: '100ms' }));
    const member = await s.start();
    const hold = { code: 'session-timeout', fix: expect.stringContaining('kafka.session_timeout') };
    await eventually(async () => expect(await holdsOf(s)).toMatchObject([hold]));
    await member.stop();
    await eventually(async () => expect(await holdsOf(s)).toEqual([]), 5_000);
  });
});
