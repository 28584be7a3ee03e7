import { join } from 'node:path';
import { runKafkaTool, runPython } from '@viewgate/stack';
import { eventually } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { type KafkaClient, partitionForKey } from '../src/index.ts';
import { message } from './batches.ts';
import { brokerAddress, connect, FETCH, freshTopic, groupOptions, readAll, readValues } from './broker.ts';

const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];
const KEEP_OLD_RECORDS = { 'retention.ms': '-1' };

const librdkafka = (job: string, topic: string) =>
  runPython([join(import.meta.dirname, 'peers/librdkafka_peer.py'), job, brokerAddress(), topic]);

async function expectEveryCodec(client: KafkaClient, topic: string) {
  for (const [partition, codec] of CODECS.entries()) {
    const [first] = await client.fetcher().fetch([{ topic, partition, offset: 299 }], FETCH);
    expect(first?.kind === 'records' && first.batches[0]!.stored[22]! & 7).toBe(partition);
    const records = (await readAll(client, { topic, partition })).map(({ offset, timestamp, key, value, headers }) => {
      return [
        offset,
        timestamp,
        key?.toString(),
        value?.toString(),
        headers.map((each) => `${each.key}=${each.value}`),
      ];
    });
    const expected = Array.from({ length: 300 }, (_, i) => {
      const value = i === 7 ? undefined : `value ${i}`.repeat(i);
      return [i, 4000 - i, i % 2 ? `k${i}` : undefined, value, [`h=${i % 3 ? codec : null}`]];
    });
    expect(records).toEqual(expected);
  }
}

test('reads what librdkafka writes, in every codec', async () => {
  const client = connect();
  const { topic } = await freshTopic(client, KEEP_OLD_RECORDS, 6);
  await librdkafka('codecs', topic);
  await expectEveryCodec(client, topic);
  const [large] = await readAll(client, { topic, partition: 5 });
  expect(large?.value?.equals(Buffer.alloc(5_000_000, 'large'))).toBe(true);

  const [limited] = await client
    .fetcher()
    .fetch([{ topic, partition: 5, offset: 0 }], { ...FETCH, maxDecompressedBytes: 4_000_000 });
  expect(limited?.kind === 'records' && limited.batches[0]?.open()).toEqual({
    unreadable: expect.stringContaining('limit of 4000000'),
  });
});

test('agrees with the Java client on codecs, on partitions for keys, and on what we write', async () => {
  const client = connect();
  const [codecs, keyed, ours] = await Promise.all(
    [5, 7, 1].map((count) => freshTopic(client, KEEP_OLD_RECORDS, count)),
  );
  const sent = Array.from({ length: 200 }, (_, i) => ({
    ...message(`v${i}`.repeat(i * 2), `k${i}`),
    timestamp: i % 2 ? i : 1.6e12 + i,
  }));
  await client.producer().send(ours!, sent);

  const args = [brokerAddress(), codecs!.topic, keyed!.topic, ours!.topic, '200'];
  const printed = await runKafkaTool(join(import.meta.dirname, 'peers/JavaPeer.java'), args);
  expect(printed.split('\n')).toEqual(sent.map(({ timestamp, key, value }) => `${timestamp} ${key} ${value}`));
  await expectEveryCodec(client, codecs!.topic);
  const placed = (
    await Promise.all([0, 1, 2, 3, 4, 5, 6].map((partition) => readAll(client, { ...keyed!, partition })))
  ).flat();
  expect(placed).toHaveLength(40);
  expect(placed.map(({ key }) => partitionForKey(key!, 7))).toEqual(placed.map(({ partition }) => partition));
});

test('shows only committed records, from every offset and at any fetch size', async () => {
  const client = connect();
  const from = await freshTopic(client);
  await librdkafka('transactions', from.topic);
  await eventually(async () => expect(await client.listOffsets([from], 'latest')).toEqual([{ ...from, offset: 8 }]));
  for (const offset of [0, 1, 2, 3, 4, 5, 6]) {
    for (const maxBytes of [1, 200, 2 ** 20])
      expect(await readValues(client, from, offset, maxBytes)).toEqual(['committed']);
  }
});

test('reports an offset out of range at either end, and serves the other partitions', async () => {
  const client = connect();
  const { topic } = await freshTopic(client, {}, 3);
  for (const partition of [0, 1, 2])
    await client.producer().send(
      { topic, partition },
      ['a', 'b', 'c'].map((value) => message(value)),
    );
  await librdkafka('delete-records', topic);
  const fetched = await client.fetcher().fetch(
    [1, 4, 0].map((offset, partition) => ({ topic, partition, offset })),
    FETCH,
  );
  expect(fetched.map(({ kind }) => kind)).toEqual(['out-of-range', 'out-of-range', 'records']);
  expect(await client.listOffsets([{ topic, partition: 0 }], 'earliest')).toMatchObject([{ offset: 2 }]);
});

test("shows its members, partitions and offsets to other clients' tools", async () => {
  const client = connect();
  const from = await freshTopic(client);
  const generation = await client.groupMember(groupOptions(from.topic)).join([from.topic]);
  await generation.commit([{ ...from, offset: 42, metadata: 'intent' }]);
  expect(await librdkafka('describe-group', from.topic)).toBe(`${generation.memberId} 0 42 intent`);
});
