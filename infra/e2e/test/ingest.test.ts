import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { gzipSync } from 'node:zlib';
import { partitionForKey } from '@viewgate/kafka';
import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { expect, onTestFinished, test } from 'vitest';
import { API, answerWith, startProxy } from '../../../shared/kafka/test/proxy.ts';
import { Scenario } from '../src/scenario.ts';
import { range } from './graphs.ts';
import { recordsOf, serve, TABLE } from './ingest-client.ts';

const LINES = '{"id":1,"note":"é€"}\n{"id":2}\n';
const valuesOf = async (s: Scenario, topic?: string) => (await recordsOf(s, topic)).map(({ value }) => String(value));
/** A zstd frame of one block: stored bytes, or one byte repeated. */
const zstdFrame = (type: 0 | 1, size: number, bytes: Buffer) => {
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, 0, 0, 0]);
  head.writeUIntLE((size << 3) | (type << 1) | 1, 6, 3);
  return Buffer.concat([head, bytes]);
};

test('every usual way to send a body gives the same records', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE });
  const http = await serve(s);
  const [first, second] = LINES.split('\n');
  const ways: [string | Buffer, Record<string, string>][] = [
    [LINES, {}],
    [LINES, { 'content-type': 'application/x-ndjson', 'transfer-encoding': 'chunked' }],
    [LINES, { 'content-type': 'text/plain;charset=UTF-8' }],
    [`${first}${second}`, { 'content-type': 'application/x-www-form-urlencoded' }],
    [`\ufeff\r\n${first}\r\n\r\n  ${second}\r\n`, { 'content-type': 'application/json; charset="utf-8"' }],
    [`${first}\r${second}`, { 'content-encoding': 'identity' }],
    [`[\n  ${first},\n  ${second}\n]`, { 'content-type': 'application/json' }],
    [LINES, { 'content-type': 'json' }],
    [LINES, { 'content-type': '' }],
    [LINES, { 'content-type': 'text/plain; charset=US-ASCII' }],
    [gzipSync(LINES), {}],
    [gzipSync(LINES), { 'content-encoding': 'GZIP' }],
    [zstdFrame(0, Buffer.byteLength(LINES), Buffer.from(LINES)), { 'content-encoding': 'zstd' }],
    [Buffer.from(LINES.replace('€', '\x80'), 'latin1'), { 'content-type': 'text/plain; charset=windows-1252' }],
    [Buffer.from(`\ufeff${LINES}`, 'utf16le'), { 'content-type': 'application/json; charset=utf-16' }],
  ];
  for (const [body, headers] of ways) {
    const { status, body: answer } = await http.post(body, headers);
    expect({ status, answer, headers }).toEqual({ status: 200, answer: { accepted: 2, rejected: [] }, headers });
  }
  expect(await valuesOf(s)).toEqual(ways.flatMap(() => [first, second]));
  expect((await http.send('POST', '/v1/streams/main/events/', {}, LINES)).status).toBe(200);
});

test('each rejected event is named and becomes a letter, and wait sees the rows of another process', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, partitions: 2 });
  const [http] = await Promise.all([serve(s), s.start()]);
  const lines = ['{"id":1}', '{"id":"x"}', '{"id":', '7', '[[{"id":8}]]', '\0\0\0\0\0{"id":9}', '{"id":2}'];
  const { status, body } = await http.postAndWait(lines.join('\n'));
  expect(await s.ids('src')).toEqual([1, 2]);
  expect(status).toBe(200);
  expect(body).toEqual({
    accepted: 2,
    rejected: [
      { index: 1, column: 'id', message: expect.stringContaining('id') },
      { index: 2, column: null, message: expect.stringContaining('cannot be read as JSON') },
      { index: 3, column: null, message: 'The event is not an object.' },
      { index: 4, column: null, message: 'The event is not an object.' },
      { index: 5, column: null, message: expect.stringContaining('cannot be read as JSON') },
    ],
  });
  expect((await s.letters()).map(({ offset }) => offset).sort()).toEqual([1, 2, 3, 4, 5]);

  const many = range(10_000).map((id) => ({ id: id % 4_500 === 4_499 ? -1 : id }));
  expect((await http.post(many)).body).toMatchObject({
    accepted: 9_998,
    rejected: [{ index: 4_499 }, { index: 8_999 }],
  });
  await eventually(() => {
    const sum = (key: 'requests' | 'accepted' | 'rejected') =>
      s.eventsOf('events-ingested').reduce((total, event) => total + event[key], 0);
    expect([sum('requests'), sum('accepted'), sum('rejected')]).toEqual([2, 10_000, 7]);
  });
});

test('a refused request says why, and stores nothing', async (t) => {
  const ingest = { body_size: '100kB', decompressed_size: '120kB', events: 100 };
  const s = await Scenario.create(t, { sql: TABLE, config: { ingest } });
  await s.kafka.alterTopicConfig(s.topic, { 'max.message.bytes': '5000' });
  const http = await serve(s);
  const huge = `{"id":1}${' '.repeat(128_000)}`;
  const withLarge = [{ id: 1 }, { id: 2, note: 'n'.repeat(6_000) }];
  const cases: [unknown, Record<string, string>, number, string][] = [
    ['', {}, 400, 'empty'],
    ['id=1&note=a', {}, 400, 'cannot be read as JSON'],
    ['[{"id":1},{"id":2}', {}, 400, 'ends too early'],
    [Buffer.from(`\ufeff${LINES}`, 'utf16le'), {}, 400, 'UTF-16'],
    [gzipSync(LINES).subarray(0, 20), { 'content-encoding': 'gzip' }, 400, 'gzip'],
    [LINES, { 'content-encoding': 'zstd' }, 400, 'zstd'],
    [LINES, { 'content-encoding': 'br' }, 415, 'gzip or zstd'],
    [LINES, { 'content-type': 'multipart/form-data; boundary=x' }, 415, '--data-binary'],
    [LINES, { 'content-type': 'text/plain; charset=none' }, 415, 'charset'],
    ['[]', {}, 422, 'no event'],
    [[{ id: -1 }, { other: 1 }], {}, 422, 'No event is valid'],
    [huge, {}, 413, 'ingest.body_size'],
    [huge, { 'transfer-encoding': 'chunked' }, 413, 'ingest.body_size'],
    [gzipSync(huge), { 'content-encoding': 'gzip' }, 413, 'ingest.decompressed_size'],
    [zstdFrame(1, 128_000, Buffer.from(' ')), { 'content-encoding': 'zstd' }, 413, 'ingest.decompressed_size'],
    ['{"id":1}\n'.repeat(101), {}, 413, 'ingest.events'],
    [withLarge, {}, 413, 'Event 1 takes'],
  ];
  for (const [sent, headers, status, cause] of cases) {
    expect(await http.post(sent, headers)).toMatchObject({
      status,
      body: { accepted: 0, message: expect.stringContaining(cause) },
    });
  }
  expect((await http.post(LINES, {}, '?wait=maybe')).status).toBe(400);
  expect((await http.send('POST', '/v1/streams/other/events', {}, LINES)).status).toBe(404);
  expect(await valuesOf(s)).toEqual([]);

  expect((await http.post('{"id":1,"note":{"a":{}}}\n'.repeat(100))).body.accepted).toBe(100);
  await s.kafka.alterTopicConfig(s.topic, { 'max.message.bytes': '50000' });
  await eventually(async () => expect((await http.post(withLarge)).body.accepted).toBe(2));
});

test('a slow client fills the budget only until it is timed out', async (t) => {
  const ingest = { in_flight: '64kB', request_timeout: '700ms' };
  const s = await Scenario.create(t, { sql: TABLE, config: { ingest } });
  const http = await serve(s);
  const event = `{"id":1}${' '.repeat(100_000)}`;
  expect((await http.post(event)).status).toBe(200);
  const slow = http.begin(200_000, event);
  await eventually(async () => {
    expect(await http.post('')).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
  });
  expect(await slow.answer).toMatch(/^HTTP\/1.1 408/);
  await eventually(async () => expect((await http.post(event)).status).toBe(200));
  expect(await valuesOf(s)).toHaveLength(2);
});

test('a changed table is seen before a refusal, and its last shape serves while ClickHouse is away', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false });
  const sockets = new Set<Socket>();
  let connectionsRefused: number | undefined = 0;
  const relay = createServer((client) => {
    if (connectionsRefused !== undefined) connectionsRefused++;
    const server = connect(Number(new URL(s.db.url).port), '127.0.0.1');
    for (const socket of [client, server]) sockets.add(socket.on('error', () => {}));
    if (connectionsRefused === undefined) client.pipe(server).pipe(client);
    else for (const socket of [client, server]) socket.destroy();
  });
  const goAway = () => {
    connectionsRefused = 0;
    for (const socket of sockets) socket.destroy();
  };
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    goAway();
    relay.close();
  });
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  await s.configure({}, { clickhouse: { url, database: s.db.name } });
  const http = await serve(s);
  expect(await http.post({ id: 1 })).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  expect(http.health.isReady).toBe(false);

  connectionsRefused = undefined;
  expect((await http.post({ extra: 1 })).status).toBe(422);
  await s.sql('ALTER TABLE src ADD COLUMN extra UInt8');
  expect((await http.post({ extra: 1 })).status).toBe(200);

  goAway();
  const refused = await Promise.all(range(30).map(() => http.post({ extra: 256 })));
  expect(new Set(refused.map(({ status }) => status))).toEqual(new Set([422]));
  expect(connectionsRefused).toBeGreaterThan(0);
  expect(connectionsRefused).toBeLessThan(10);
  expect((await http.post({ extra: 2 })).status).toBe(200);
  expect(http.health.isReady).toBe(true);
  expect(await valuesOf(s)).toEqual(['{"extra":1}', '{"extra":2}']);
});

test('a held stream accepts, and a wait that runs out says that the events are stored', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false, config: { ingest: { wait_timeout: '300ms' } } });
  const [http, member] = await Promise.all([serve(s), s.start()]);
  await eventually(() => expect(member.health.hold).toBeDefined());
  expect(await http.postAndWait({ id: 1 })).toMatchObject({
    status: 202,
    body: { accepted: 1, rejected: [], message: expect.stringContaining('Kafka has the events') },
  });
  await s.prepare();
  await eventually(async () => expect(await s.ids('src')).toEqual([1]));
});

test('what the broker does not acknowledge is not acknowledged', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, isPrepared: false });
  const proxy = await startProxy(stackAddresses().brokers[0]!);
  await s.configure({}, { kafka: { brokers: proxy.address } });
  const http = await serve(s);
  const [TOPIC_AUTHORIZATION_FAILED, ERROR_CODE_AT] = [29, -30];
  proxy.interfere(API.produce, answerWith(TOPIC_AUTHORIZATION_FAILED, ERROR_CODE_AT));
  expect(await http.post({ id: 1 })).toMatchObject({ status: 503, body: { error: 'unconfirmed', accepted: 0 } });
  expect(http.health.isReady).toBe(false);
  expect((await http.post({ id: 2 })).status).toBe(200);
  expect(http.health.isReady).toBe(true);
});

test('the key field picks the partition, and routes see keys and request headers', async (t) => {
  const s = await Scenario.create(t, {
    sql: `${TABLE};
      CREATE TABLE audit (id Int8, who String, secret String) ENGINE = MergeTree ORDER BY id`,
    partitions: 4,
    stream: {
      ingest: { key: 'user.name' },
      columns: { who: { header: 'X-Who' }, secret: { header: 'Authorization' } },
      routes: [
        { when: { key: true, prefix: 'bot' }, drop: true },
        { when: { header: 'X-Who', exists: true }, table: 'audit' },
      ],
    },
  });
  const [http] = await Promise.all([serve(s), s.start()]);
  const keyed = range(20).map((id) => ({ id, User: { name: id % 2 ? id % 5 : `${id % 5}` } }));
  expect((await http.post([...keyed, { id: 20 }])).body).toEqual({ accepted: 21, rejected: [] });
  for (const { key, value, partition } of await recordsOf(s)) {
    const { id } = JSON.parse(String(value));
    if (id === 20) expect(key).toBeNull();
    else expect([String(key), partition]).toEqual([`${id % 5}`, partitionForKey(Buffer.from(`${id % 5}`), 4)]);
  }
  expect((await http.post({ id: 'never read', user: { name: 'bot-1' } })).body.accepted).toBe(1);
  const { body } = await http.postAndWait([{ id: -1 }, { id: 200 }], { 'x-who': 'ada', authorization: 'Bearer s' });
  expect(body).toMatchObject({ accepted: 1, rejected: [{ index: 1, column: 'id' }] });
  expect(await s.db.rows('SELECT * FROM audit')).toEqual([{ id: -1, who: 'ada', secret: '' }]);
  await eventually(async () => expect(await s.ids('src')).toEqual(range(21)));

  await s.kafka.alterTopicConfig(s.topic, { 'cleanup.policy': 'compact' });
  await eventually(async () => expect((await s.kafka.topicConfig(s.topic)).get('cleanup.policy')).toBe('compact'));
  expect((await (await serve(s)).post([keyed[0], { id: 21 }])).body.error).toBe('key-missing');
  expect(await valuesOf(s)).toHaveLength(24);
});

test('an Avro stream on a pattern takes JSON, and an exploded event keeps its good elements', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE });
  const topic = `${s.topic}-http`;
  await s.kafka.createTopic(topic);
  const subscription = { topic: undefined, topic_pattern: `${s.topic}.*`, dead_letter_topic: `${uniqueName()}.dlq` };
  await s.configure({ ...subscription, format: 'avro', explode: 'items', ingest: { topic } });
  await s.prepare();
  const [http] = await Promise.all([serve(s), s.start()]);
  const items = [[{ id: 1 }, { id: 2 }], [{ id: 3 }, { id: 'x' }], [{ id: 'y' }], []];
  expect((await http.postAndWait(items.map((list) => ({ items: list })))).body).toMatchObject({
    accepted: 3,
    rejected: [
      { index: 1, element: 1, column: 'id' },
      { index: 2, element: 0, column: 'id' },
    ],
  });
  expect(await s.ids('src')).toEqual([1, 2, 3]);
  expect(await s.letters()).toHaveLength(2);
  expect(await valuesOf(s, topic)).toHaveLength(4);
});

test('requests with no key go whole to one partition after another', async (t) => {
  const s = await Scenario.create(t, { sql: TABLE, partitions: 3, isPrepared: false });
  const http = await serve(s);
  for (const id of range(3)) await http.post(range(30).map(() => ({ id, note: 'n'.repeat(10_000) })));
  const places = (await recordsOf(s)).map(({ value, partition }) => [JSON.parse(String(value)).id, partition]);
  expect(new Set(places.map(String)).size).toBe(3);
  expect(new Set(places.map(([, partition]) => partition)).size).toBe(3);
});

test.for([
  { dedupe: { key: 'note' }, expected: [1, 2, 3, 3, 4, 5, 6, 6] },
  { dedupe: { key: 'note', partitioned_by_key: true }, expected: [1, 2, 3, 3, 4, 5, 6, 6] },
  { dedupe: { header: 'X-Event', partitioned_by_key: true }, expected: [1, 2, 2, 3, 3, 4, 5, 6] },
])('a repeated request counts once with dedupe: $dedupe', async ({ dedupe, expected }, t) => {
  const s = await Scenario.create(t, { sql: TABLE, partitions: 8, stream: { dedupe } });
  const [first, second] = await Promise.all([serve(s), serve(s), s.start()]);
  for (const http of [first, second]) {
    await http.post([{ id: 1 }, { id: 2, note: 'two' }, { id: 3 }], { 'idempotency-key': 'a' });
    await http.post(
      [
        { id: 4, note: 'four' },
        { id: 5, note: 'five' },
      ],
      { 'x-event': 'b' },
    );
    await http.post({ id: 6 }, { 'x-event': 'c' });
  }
  await first.post([{ id: 3 }, { id: 2, note: 'two' }], { 'idempotency-key': 'd' });
  await eventually(() => expect(s.eventsOf('block-closed').reduce((sum, { records }) => sum + records, 0)).toBe(14));
  expect(await s.ids('src')).toEqual(expected);
  if (!dedupe.partitioned_by_key) return;
  const places = (await recordsOf(s)).filter(({ value }) => /"id":[145]/.test(String(value)));
  expect(new Set(places.map(({ value, partition }) => `${value} ${partition}`)).size).toBe(3);
});
