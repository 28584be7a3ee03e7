import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { message } from './batches.ts';
import { connect, connectByProxy, freshTopic, readAll, readValues } from './broker.ts';
import { API, answerWith, LOSE_RESPONSE } from './proxy.ts';

const outcomes = async (calls: Promise<number>[]) =>
  (await Promise.allSettled(calls)).map((result) =>
    result.status === 'fulfilled' ? result.value : result.reason.code,
  );

test('shares batches and requests between concurrent calls, and keeps their order', async () => {
  const [client, proxy] = await connectByProxy();
  const { topic } = await freshTopic(client, {}, 2);
  const producer = client.producer();
  const numbers = Array.from({ length: 1_000 }, (_, index) => index);
  const ends = await Promise.all(
    numbers.map((n) => producer.send({ topic, partition: n % 2 }, [message(`${n}a`), message(`${n}b`)])),
  );
  expect(ends).toEqual(numbers.map((n) => 2 * (n >> 1) + 2));
  expect(await readValues(client, { topic, partition: 1 })).toEqual(
    numbers.filter((n) => n % 2).flatMap((n) => [`${n}a`, `${n}b`]),
  );
  expect(proxy.requests(API.produce)).toHaveLength(1);
  expect(await producer.send({ topic, partition: 0 }, [])).toBe(1_000);
});

test("splits a call to fit the topic's limit, and fails only a call that cannot fit, whole", async () => {
  const client = connect();
  const to = await freshTopic(client, { 'max.message.bytes': '5000' });
  const producer = client.producer();
  const many = Array.from({ length: 30 }, () => message(randomBytes(1_000)));
  const compressible = message(Buffer.alloc(100_000, 'z'));
  const calls = [many, [message('with the large one'), message(randomBytes(5_000))], [compressible, message('last')]];
  expect(await outcomes(calls.map((messages) => producer.send(to, messages)))).toEqual([30, 'message-too-large', 32]);
  expect(await readValues(client, to)).toEqual(
    [...many, compressible, message('last')].map(({ value }) => String(value)),
  );
});

test('lets the broker judge sizes where it may not read the limit', async () => {
  const [client, proxy] = await connectByProxy();
  const to = await freshTopic(client, { 'max.message.bytes': '5000' });
  proxy.interfere(API.describeConfigs, answerWith(29, 16));
  const producer = client.producer();
  const calls = [
    Array.from({ length: 30 }, () => message(randomBytes(1_000))),
    [message(randomBytes(5_000))],
    [message('last')],
  ];
  expect(await outcomes(calls.map((messages) => producer.send(to, messages)))).toEqual([30, 'message-too-large', 31]);
  expect(await readAll(client, to)).toHaveLength(31);
});

test('fails only the call whose message is refused', async () => {
  const client = connect();
  const to = await freshTopic(client, { 'cleanup.policy': 'compact' });
  const producer = client.producer();
  const messages = [
    message('a', 'a'),
    message('no key'),
    { ...message('no time', 'c'), timestamp: Number.NaN },
    message('b', 'b'),
  ];
  expect(await outcomes(messages.map((each) => producer.send(to, [each])))).toEqual([
    1,
    'message-refused',
    'message-refused',
    2,
  ]);
  expect(await readValues(client, to)).toEqual(['a', 'b']);
});

test('resends the same bytes after a lost answer, and they count once', async () => {
  const [client, proxy] = await connectByProxy();
  const to = await freshTopic(client);
  const producer = client.producer();
  proxy.interfere(API.produce, LOSE_RESPONSE, 2);
  expect(await producer.send(to, [message('a'), message('b')])).toBe(2);
  const withoutCorrelationIds = proxy.requests(API.produce).map((request) => request.toString('hex', 12));
  expect(withoutCorrelationIds).toEqual(Array(3).fill(withoutCorrelationIds[0]));
  expect(await producer.send(to, [message('c')])).toBe(3);
  expect(await readValues(client, to)).toEqual(['a', 'b', 'c']);
});

test('never reuses the sequence of a batch that it gave up on', async () => {
  const [client, proxy] = await connectByProxy({ produceRetryMs: 0 });
  const to = await freshTopic(client);
  const producer = client.producer();
  proxy.interfere(API.produce, LOSE_RESPONSE);
  await expect(producer.send(to, [message('in doubt')])).rejects.toMatchObject({ kind: 'passing' });
  expect(await producer.send(to, [message('next')])).toBe(2);
  expect(await readValues(client, to)).toEqual(['in doubt', 'next']);
});

test('starts afresh when the broker has lost its sequence', async () => {
  const [client, proxy] = await connectByProxy();
  const to = await freshTopic(client, { 'cleanup.policy': 'compact' });
  const producer = client.producer();
  await producer.send(to, [message('a', 'a')]);
  // The broker refuses a record with no key, but the producer hears of success, so its sequence runs ahead.
  proxy.interfere(API.produce, answerWith(0, -30));
  await producer.send(to, [message('never written')]);
  expect(await producer.send(to, [message('b', 'b')])).toBe(2);
  expect(proxy.requests(API.produce)).toHaveLength(4);
  expect(await readValues(client, to)).toEqual(['a', 'b']);
});
