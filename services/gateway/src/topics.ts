import { Fault, type TopicPartition } from '@viewgate/core';
import type { TopicInfo } from '@viewgate/kafka';
import type { StreamContext } from './context.ts';

/** What the stream subscribes to now, by name. */
export async function readTopics({ kafka, stream, config }: StreamContext): Promise<TopicInfo[]> {
  const isOurs = (name: string): boolean =>
    name.startsWith('__') || name.endsWith('.dlq') || config.streams.some((other) => other.dead_letter_topic === name);
  const names =
    stream.topic ?? (await kafka.listTopics()).filter((name) => stream.topic_pattern?.test(name) && !isOurs(name));
  if (names.length === 0) {
    throw new Fault(
      'setup',
      'topic-missing',
      `No topic matches ${stream.topic_pattern}.`,
      'Create one, or correct topic_pattern.',
    );
  }
  return Promise.all(
    [...new Set(names)].sort().map(async (name) => {
      const topic = await kafka.describeTopic(name);
      if (topic) return topic;
      throw new Fault(
        'setup',
        'topic-missing',
        `The topic ${name} does not exist.`,
        'Run `viewgate prepare` to create it.',
      );
    }),
  );
}

export function partitionsOf(topics: readonly TopicInfo[]): TopicPartition[] {
  return topics.flatMap(({ name, partitions }) =>
    Array.from({ length: partitions }, (_, partition) => ({ topic: name, partition })),
  );
}
