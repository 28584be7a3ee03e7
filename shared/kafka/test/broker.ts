import type { KafkaRecord, TopicPartition } from '@viewgate/core';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { onTestFinished } from 'vitest';
import { createKafkaClient, type GroupOptions, type KafkaClient, type KafkaOptions } from '../src/index.ts';
import { recordsOf } from './batches.ts';
import { type KafkaProxy, startProxy } from './proxy.ts';

export const FETCH = { maxWaitMs: 50, maxBytes: 2 ** 20 };

export const brokerAddress = (): string => stackAddresses().brokers[0]!;

/** Closed when the test ends. */
export function connect(options: Partial<KafkaOptions> = {}): KafkaClient {
  const client = createKafkaClient({ brokers: [brokerAddress()], ...options });
  onTestFinished(() => client.close());
  return client;
}

export async function connectByProxy(options: Partial<KafkaOptions> = {}): Promise<[KafkaClient, KafkaProxy]> {
  const proxy = await startProxy(brokerAddress());
  return [connect({ ...options, brokers: [proxy.address] }), proxy];
}

/** Gives its partition 0. */
export async function freshTopic(
  client: KafkaClient,
  config: Record<string, string> = {},
  partitions = 1,
): Promise<TopicPartition> {
  const topic = uniqueName('kafka');
  await client.createTopic(topic, { partitions, config });
  return { topic, partition: 0 };
}

export async function readAll(
  client: KafkaClient,
  from: TopicPartition,
  offset = 0,
  maxBytes = FETCH.maxBytes,
): Promise<KafkaRecord[]> {
  const [end] = await client.listOffsets([from], 'latest');
  const fetcher = client.fetcher();
  let records: KafkaRecord[] = [];
  for (let next = offset; next < end!.offset; ) {
    for (const fetched of await fetcher.fetch([{ ...from, offset: next }], { ...FETCH, maxBytes })) {
      if (fetched.kind !== 'records') throw new Error(`offset ${next} is out of range`);
      records = records.concat(recordsOf(fetched.batches));
      next = fetched.nextOffset;
    }
  }
  await fetcher.close();
  return records;
}

export async function readValues(...args: Parameters<typeof readAll>): Promise<string[]> {
  return (await readAll(...args)).map(({ value }) => String(value));
}

/** A group that deals one partition of the topic to each member. */
export function groupOptions(topic: string, overrides: Partial<GroupOptions> = {}): GroupOptions {
  return {
    groupId: `${topic}.group`,
    sessionTimeoutMs: 6_000,
    rebalanceTimeoutMs: 10_000,
    assign: async (members) => new Map(members.map(({ memberId }, partition) => [memberId, [{ topic, partition }]])),
    ...overrides,
  };
}
