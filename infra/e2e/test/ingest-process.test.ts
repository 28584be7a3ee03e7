import { Ingest } from '@viewgate/ingest';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { range } from './graphs.ts';
import { recordsOf, run, TABLE } from './ingest-client.ts';

test('off loopback, a stream needs tokens or must have ingest off', async (t) => {
  const s = await Scenario.create(t, { isPrepared: false, config: { http: { host: '0.0.0.0', port: 0 } } });
  const open = async () => new Ingest(await s.connect());
  await expect(open()).rejects.toMatchObject({ name: 'UsageError', message: expect.stringContaining('to: main') });
  for (const ingest of [false, { tokens: 'secret' }]) {
    await s.configure({ ingest });
    expect((await open()).health.size).toBe(ingest ? 1 : 0);
  }
});

test('ingest and consuming run apart, each ready for its own work', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false });
  const [ingest, consumer] = await Promise.all([run(s, '--only', 'ingest'), run(s, '--only', 'consume')]);
  await eventually(async () => expect((await ingest.send('GET', '/readyz')).status).toBe(200));
  expect((await consumer.send('GET', '/readyz')).status).toBe(503);
  expect((await consumer.post({ id: 0 })).status).toBe(404);
  await s.prepare();
  expect((await ingest.postAndWait({ id: 1 })).status).toBe(200);
  expect(await s.ids('src')).toEqual([1]);
  expect(await s.kafka.groupMembers(`${s.topic}.main`)).toHaveLength(1);
  expect((await consumer.send('GET', '/readyz')).status).toBe(200);
  ingest.child.kill('SIGTERM');
  expect((await ingest.child).exitCode).toBe(0);
});

test('SIGTERM finishes the requests in flight, waits included, and takes no more', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, stream: { block: { max_wait: '1s' } } });
  const http = await run(s);
  await eventually(async () => expect((await http.send('GET', '/readyz')).status).toBe(200));
  const unfinished = http.begin(8, '{"id"');
  const waiting = http.postAndWait({ id: 1 });
  await eventually(async () => expect(await recordsOf(s)).toHaveLength(1));
  http.child.kill('SIGTERM');
  await eventually(async () =>
    expect(await http.post('')).toMatchObject({ status: 503, headers: { 'retry-after': '1' } }),
  );
  expect((await waiting).status).toBe(200);
  expect(await s.ids('src')).toEqual([1]);
  unfinished.socket.write(':2}');
  expect(await unfinished.answer).toMatch(/^HTTP\/1.1 200/);
  expect((await http.child).exitCode).toBe(0);
  expect(await recordsOf(s)).toHaveLength(2);
});

const EVENTS_EACH = 50;
const SUMMED = `${TABLE};
  CREATE TABLE total (sum UInt64) ENGINE = SummingMergeTree ORDER BY tuple();
  CREATE MATERIALIZED VIEW total_mv TO total AS SELECT sum(id) AS sum FROM src`;

/** Clients post, and retry what got no answer, while the process is killed and started again. Gives the acknowledged ids. */
async function postThroughKills(s: Scenario): Promise<number[]> {
  let current = run(s);
  const acknowledged: number[] = [];
  let [requests, retries, isOver] = [0, 0, false];
  const client = async () => {
    while (!isOver) {
      const request = requests++;
      const ids = range(EVENTS_EACH).map((at) => request * EVENTS_EACH + at);
      const post = async () =>
        (await current).post(
          ids.map((id) => ({ id })),
          { 'idempotency-key': request },
        );
      while ((await post().catch(() => undefined))?.status !== 200) retries++;
      acknowledged.push(...ids);
    }
  };
  const clients = range(8).map(client);
  for (const _ of range(2)) {
    const [{ child }, rows] = [await current, await s.db.count('src')];
    await eventually(async () => expect(await s.db.count('src')).toBeGreaterThan(rows));
    child.kill('SIGKILL');
    current = run(s);
  }
  isOver = true;
  await Promise.all(clients);
  expect(retries).toBeGreaterThan(0);
  const { child } = await current;
  child.kill('SIGTERM');
  expect((await child).exitCode).toBe(0);
  expect(await s.catchUp()).toBe(true);
  return acknowledged.sort((a, b) => a - b);
}

async function killable(t: Parameters<typeof Scenario.create>[0], stream = {}) {
  const s = await Scenario.create(t, { sql: SUMMED, partitions: 3, stream });
  await s.configure({}, { kafka: { brokers: stackAddresses().brokers, group: s.topic, session_timeout: '1500ms' } });
  return s;
}

test('after kill -9 under load, every acknowledged event is in the table', async (t) => {
  const s = await killable(t);
  const acknowledged = await postThroughKills(s);
  expect(await s.column('SELECT DISTINCT id FROM src ORDER BY id')).toEqual(acknowledged);
});

test('with dedupe and clients that retry, each is there once, and in a sum', async (t) => {
  const s = await killable(t, { dedupe: {} });
  const acknowledged = await postThroughKills(s);
  expect(await s.ids('src')).toEqual(acknowledged);
  expect(await s.column('SELECT toFloat64(sum(sum)) FROM total')).toEqual([acknowledged.reduce((a, b) => a + b)]);
});
