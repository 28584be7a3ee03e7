import { eventually, uniqueName } from '@viewgate/stack/testing';
import { expect, test, vi } from 'vitest';
import { type FetchedPartition, type Fetcher, readRange } from '../src/index.ts';
import { message } from './batches.ts';
import { connect, connectByProxy, FETCH, freshTopic, readAll, readValues } from './broker.ts';
import { API, type Interference } from './proxy.ts';

const FLIP_LAST_BIT: Interference = { respond: (response) => response.fill(response.at(-1)! ^ 1, response.length - 1) };

async function fetchForever(fetcher: Fetcher, ...args: Parameters<Fetcher['fetch']>) {
  for (;;) expect(await fetcher.fetch(...args)).toEqual([]);
}

test('ends a long poll when a record comes, and leaves out partitions with nothing', async () => {
  const client = connect();
  const { topic } = await freshTopic(client, {}, 2);
  const from = [0, 1].map((partition) => ({ topic, partition, offset: 0 }));
  const fetcher = client.fetcher();
  expect(await fetcher.fetch(from, FETCH)).toEqual([]);
  const poll = fetcher.fetch(from, { ...FETCH, maxWaitMs: 120_000 });
  await client.producer().send({ topic, partition: 1 }, [message('a'), message('b')]);
  expect(await poll).toMatchObject([{ partition: 1, kind: 'records', nextOffset: 2, endOffset: 2 }]);
});

test('gives every partition of every topic its turn, and a batch larger than the fetch whole', async () => {
  const client = connect();
  const topics = await Promise.all([freshTopic(client, {}, 2), freshTopic(client, {}, 2)]);
  const from = topics.flatMap(({ topic }) => [0, 1].map((partition) => ({ topic, partition, offset: 0 })));
  const producer = client.producer();
  await Promise.all(from.map((to) => producer.send(to, [message('a')])));
  const fetcher = client.fetcher();
  const served = [];
  for (const _ of from) served.push(...(await fetcher.fetch(from, { ...FETCH, maxBytes: 1 })));
  expect(served.map(({ topic, partition }) => `${topic}/${partition}`).sort()).toEqual(
    from.map(({ topic, partition }) => `${topic}/${partition}`).sort(),
  );
});

test('does not let a topic with an idle partition starve another', async () => {
  const client = connect();
  const [first, second] = await Promise.all([freshTopic(client, {}, 2), freshTopic(client)]);
  await Promise.all([first, second].map((to) => client.producer().send(to, [message('a')])));
  const from = [{ ...first, partition: 1 }, first, second].map((each) => ({ ...each, offset: 0 }));
  const fetcher = client.fetcher();
  for (const served of [first, second, first, second]) {
    expect(await fetcher.fetch(from, { ...FETCH, maxBytes: 1 })).toMatchObject([served]);
  }
});

test('reads across the gaps of a compacted topic', async () => {
  const client = connect();
  const to = await freshTopic(client, {
    'cleanup.policy': 'compact',
    'segment.ms': '1',
    'min.cleanable.dirty.ratio': '0',
  });
  const hourAgo = Date.now() - 3_600_000;
  const batches = [['a', 'b'], ['a', 'c', 'b'], ['b', 'a'], ['last']];
  for (const [index, keys] of batches.entries()) {
    await client.producer().send(
      to,
      keys.map((key) => ({ ...message(key, key), timestamp: hourAgo + index * 1_000 })),
    );
  }
  await eventually(async () =>
    expect((await readAll(client, to, 0, 1)).map(({ offset }) => offset)).toEqual([3, 5, 6, 7]),
  );
  expect(await readValues(client, to, 4, 1)).toEqual(['b', 'a', 'last']);
});

test("takes the broker's time on a LogAppendTime topic", async () => {
  const client = connect();
  const to = await freshTopic(client, { 'message.timestamp.type': 'LogAppendTime' });
  await client.producer().send(to, [{ ...message('a'), timestamp: 5 }]);
  expect((await readAll(client, to))[0]?.timestamp).toBeGreaterThan(Date.now() - 600_000);
});

test.each<[string, Interference]>([
  ['a flipped bit', FLIP_LAST_BIT],
  ['half a response', { respond: (response) => response.subarray(0, 40), thenClose: true }],
])('fetches again after %s', async (_, interference) => {
  const [client, proxy] = await connectByProxy();
  const to = await freshTopic(client);
  await client.producer().send(to, [message('a')]);
  proxy.interfere(API.fetch, interference);
  expect(await readValues(client, to)).toEqual(['a']);
  expect(proxy.requests(API.fetch)).toHaveLength(2);
});

test('reports damage that lasts, and a topic that stays missing', async () => {
  const to = await freshTopic(connect());
  await connect()
    .producer()
    .send(to, [message('a')]);
  const [client, proxy] = await connectByProxy({ retryMs: 150 });
  proxy.interfere(API.fetch, FLIP_LAST_BIT, 1_000);
  await expect(fetchForever(client.fetcher(), [{ ...to, offset: 0 }], FETCH)).rejects.toMatchObject({
    kind: 'passing',
    code: 'corrupt-batch',
  });
  const missing = { topic: uniqueName(), partition: 0, offset: 0 };
  await expect(fetchForever(client.fetcher(), [missing], FETCH)).rejects.toMatchObject({
    kind: 'setup',
    code: 'topic-missing',
  });
});

test('reads a range to its end though a new leader shows less of the log at first, and stops at the real end', async () => {
  const client = connect();
  const to = await freshTopic(client);
  for (const value of ['a', 'b']) await client.producer().send(to, [message(value)]);
  const fetcher = client.fetcher();
  const [first] = await fetcher.fetch([{ ...to, offset: 0 }], { ...FETCH, maxBytes: 1 });
  vi.spyOn(fetcher, 'fetch').mockResolvedValueOnce([{ ...first!, endOffset: 1 } as FetchedPartition]);
  vi.spyOn(client, 'fetcher').mockReturnValue(fetcher);
  const offsets = [];
  for await (const batch of readRange(client, [{ ...to, offset: 0, end: 5 }])) offsets.push(batch.firstOffset);
  expect(offsets).toEqual([0, 1]);
});
