import type { Logger } from '@viewgate/core';
import { freePort } from '@viewgate/stack';
import { eventually, uniqueName } from '@viewgate/stack/testing';
import { expect, test, vi } from 'vitest';
import { createKafkaClient } from '../src/index.ts';
import { message } from './batches.ts';
import { brokerAddress, connect, connectByProxy, FETCH, freshTopic, groupOptions } from './broker.ts';
import { API, answerWith } from './proxy.ts';

test('creates a topic once, and never by looking for it', async () => {
  const client = connect();
  const name = uniqueName('kafka');
  expect(await client.describeTopic(name)).toBeUndefined();
  expect(await client.listTopics()).not.toContain(name);
  await Promise.all([client, connect()].map((each) => each.createTopic(name, { partitions: 3 })));
  await client.createTopic(name, { partitions: 9 });
  expect(await client.describeTopic(name)).toEqual({
    name,
    partitions: 3,
    id: expect.stringMatching(/^(?!A+$)[\w-]{22}$/),
  });
  expect(await client.listTopics()).toContain(name);
  await client.createTopic(`${name}.default`);
  expect(await client.describeTopic(`${name}.default`)).toMatchObject({ partitions: 1 });
});

test('waits for a new topic for longer than it retries anything else', async () => {
  const [client, proxy] = await connectByProxy({ retryMs: 0 });
  // Its leader has not heard of it. A timestamp and an offset follow the error code.
  proxy.interfere(API.listOffsets, answerWith(3, -18), 3);
  await client.createTopic(uniqueName('kafka'));
  expect(proxy.requests(API.listOffsets).length).toBeGreaterThan(3);
});

test('changes only the configs given', async () => {
  const client = connect();
  const { topic } = await freshTopic(client, { 'cleanup.policy': 'compact' });
  await client.alterTopicConfig(topic, { 'retention.ms': '12345' });
  await eventually(async () => {
    expect(Object.fromEntries(await client.topicConfig(topic))).toMatchObject({
      'cleanup.policy': 'compact',
      'retention.ms': '12345',
    });
  });
  const refusal = { kind: 'setup', code: 'topic-invalid', message: expect.stringContaining('retention.ms') };
  await expect(client.alterTopicConfig(topic, { 'retention.ms': 'soon' })).rejects.toMatchObject(refusal);
  await expect(client.createTopic(uniqueName(), { config: { 'retention.ms': 'soon' } })).rejects.toMatchObject(refusal);
});

test('finds offsets by time', async () => {
  const client = connect();
  const to = await freshTopic(client);
  const now = Date.now();
  await client.producer().send(
    to,
    [0, 10, 20].map((later) => ({ ...message('a'), timestamp: now + later })),
  );
  const at = async (time: number | 'earliest' | 'latest') => (await client.listOffsets([to], time))[0]?.offset;
  expect(await Promise.all([at('earliest'), at(-1), at(now + 1), at(now + 20), at(now + 21), at('latest')])).toEqual([
    0, 0, 1, 2, 3, 3,
  ]);
});

test("keeps one topic's trouble from another", async () => {
  const client = connect({ retryMs: 100 });
  const healthy = await freshTopic(connect());
  const missing = { topic: uniqueName(), partition: 0 };
  const fault = {
    name: 'Fault',
    kind: 'setup',
    code: 'topic-missing',
    message: expect.stringContaining(missing.topic),
    fix: expect.any(String),
  };
  await expect(client.listOffsets([missing], 'latest')).rejects.toMatchObject(fault);
  await expect(client.topicConfig(missing.topic)).rejects.toMatchObject(fault);
  await expect(client.producer().send(missing, [message('a')])).rejects.toMatchObject(fault);
  await expect(client.describeTopic('no spaces')).rejects.toMatchObject({ code: 'topic-invalid' });
  expect(await client.listOffsets([healthy], 'latest')).toEqual([{ ...healthy, offset: 0 }]);
});

test('passes over a broker that is down, and names it when there is no other', async () => {
  const down = `127.0.0.1:${await freePort()}`;
  expect(await connect({ brokers: [down, brokerAddress()], retryMs: 0 }).describeTopic(uniqueName())).toBeUndefined();
  const fault = { kind: 'passing', code: 'kafka-unreachable', message: expect.stringContaining(down) };
  await expect(connect({ brokers: [down], retryMs: 50 }).listTopics()).rejects.toMatchObject(fault);
});

test.each([[[]], [['localhost']], [['localhost:99999']], [['me:secret@localhost:9092']]])(
  'refuses the brokers %j',
  (brokers) => {
    const fault = { code: 'kafka-address', message: expect.not.stringContaining('secret') };
    expect(() => createKafkaClient({ brokers })).toThrow(expect.objectContaining(fault));
  },
);

test('drops a connection that has timed out', async () => {
  const [client, proxy] = await connectByProxy({ requestTimeoutMs: 1_000, retryMs: 0 });
  proxy.interfere(API.metadata, { swallow: true });
  await expect(client.listTopics()).rejects.toMatchObject({ kind: 'passing', code: 'kafka-timeout' });
  await eventually(() => expect(proxy.clients.size).toBe(0));
  expect(await client.describeTopic(uniqueName())).toBeUndefined();
});

test("sends kafkajs's log to ours at debug level, without the responses", async () => {
  const debug = vi.fn();
  await connect({ log: { isLevelEnabled: () => true, debug } as unknown as Logger }).listTopics();
  expect(debug).toHaveBeenCalledWith(
    { kafkajs: 'Connection', broker: brokerAddress() },
    expect.stringContaining('Response Metadata'),
  );
});

test('sets no timer while idle, and on close stops every wait and leaves nothing open', async () => {
  const timers = () => process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length;
  const to = await freshTopic(connect());
  await connect()
    .groupMember(groupOptions(to.topic, { groupId: to.topic, rebalanceTimeoutMs: 120_000 }))
    .join([to.topic]);
  const timersBefore = timers();
  const [client, proxy] = await connectByProxy();
  const producer = client.producer();
  await producer.send(to, [message('a')]);
  expect(timers()).toBeLessThanOrEqual(timersBefore);

  await client.groupMember(groupOptions(to.topic)).join([to.topic]);
  proxy.interfere(API.produce, { swallow: true });
  const waits = Promise.allSettled([
    client.fetcher().fetch([{ ...to, offset: 1 }], { ...FETCH, maxWaitMs: 120_000 }),
    client.fetcher().fetch([], { ...FETCH, maxWaitMs: 120_000 }),
    client.groupMember(groupOptions(to.topic, { groupId: to.topic })).join([to.topic]),
    producer.send(to, [message('b')]),
  ]);
  await eventually(() =>
    expect([API.fetch, API.join, API.produce].map((api) => proxy.requests(api).length)).toEqual([1, 4, 2]),
  );
  await client.close();
  expect(await waits).toMatchObject(Array(4).fill({ reason: { code: 'kafka-closed' } }));
  await expect(client.listTopics()).rejects.toMatchObject({ code: 'kafka-closed' });
  await eventually(() => expect(proxy.clients.size).toBe(0));
  expect(timers()).toBeLessThanOrEqual(timersBefore);
});
