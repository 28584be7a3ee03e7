import { randomBytes } from 'node:crypto';
import type { TopicPartition } from '@viewgate/core';
import { byTopic, Reader, Writer } from '../protocol/wire.ts';

// Version 0 of the consumer protocol, which Kafka's tools read. Later versions only add fields at the end.

const FORMAT = 1;
const NONCE_BYTES = 8;
const EMPTY = Buffer.alloc(0);

/** The broker starts a generation for a follower only if its subscription has changed, so each gets a new nonce. */
export function encodeSubscription(topics: readonly string[], userData: Buffer): { bytes: Buffer; nonce: Buffer } {
  const nonce = randomBytes(NONCE_BYTES);
  const writer = new Writer().int16(0);
  writer.array(topics, (topic) => writer.string(topic)).bytes(Buffer.concat([Buffer.of(FORMAT), nonce, userData]));
  return { bytes: writer.finish(), nonce };
}

/** The broker shows no bytes during a rebalance. Other consumers' user data has no nonce. */
export function decodeSubscription(
  bytes: Buffer,
  ours: boolean,
): { topics: string[]; userData: Buffer; nonce: Buffer } {
  if (bytes.length === 0) return { topics: [], userData: EMPTY, nonce: EMPTY };
  const reader = new Reader(bytes).skip(2);
  const topics = reader.array(() => reader.string());
  const data = reader.bytes();
  if (!ours) return { topics, userData: data, nonce: EMPTY };
  return { topics, userData: data.subarray(1 + NONCE_BYTES), nonce: data.subarray(1, 1 + NONCE_BYTES) };
}

/** Carries the nonce of the subscription that it answers. */
export function encodeAssignment(assigned: readonly TopicPartition[], nonce: Buffer): Buffer {
  const writer = new Writer().int16(0);
  writer.array(byTopic(assigned), ([topic, partitions]) => {
    writer.string(topic).array(partitions, ({ partition }) => writer.int32(partition));
  });
  return writer.bytes(nonce).finish();
}

export function decodeAssignment(bytes: Buffer): { assigned: TopicPartition[]; nonce: Buffer } {
  if (bytes.length === 0) return { assigned: [], nonce: EMPTY };
  const reader = new Reader(bytes).skip(2);
  const topics = reader.array(() => {
    const topic = reader.string();
    return reader.array(() => ({ topic, partition: reader.int32() }));
  });
  return { assigned: topics.flat(), nonce: reader.bytes() };
}
