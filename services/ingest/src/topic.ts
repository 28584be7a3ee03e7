import { Fault } from '@viewgate/core';
import { type KafkaClient, maxRecordSize, type Outgoing } from '@viewgate/kafka';
import { Refusal } from './refusal.ts';

const BATCH_HEADER_BYTES = 61;
/** Kafka's own default, for a principal that may write to the topic but not read its config. */
const DEFAULT_MESSAGE_BYTES = 1_048_588;

export interface TopicFacts {
  readonly partitions: number;
  readonly messageBytes: number;
  readonly isCompacted: boolean;
}

export async function readTopicFacts(kafka: KafkaClient, name: string): Promise<TopicFacts> {
  const topic = await kafka.describeTopic(name);
  if (!topic) {
    throw new Fault('setup', 'topic-missing', `The topic ${name} does not exist.`, 'Run `viewgate prepare`.');
  }
  const config = await kafka.topicConfig(name).catch((error: unknown) => {
    if (error instanceof Fault && error.code === 'kafka-authorization') return undefined;
    throw error;
  });
  return {
    partitions: topic.partitions,
    messageBytes: Number(config?.get('max.message.bytes') ?? DEFAULT_MESSAGE_BYTES),
    isCompacted: config?.get('cleanup.policy')?.includes('compact') ?? false,
  };
}

/** What the broker would refuse, found before any of the request is sent. Compression is not counted on. */
export function refusalByTopic(facts: TopicFacts, messages: readonly Outgoing[]): Refusal | undefined {
  const naming = (code: Refusal['code'], index: number, cause: string): Refusal =>
    new Refusal(code, `Event ${index} ${cause}. Nothing was stored.`, [
      { index, column: null, message: `The event ${cause}.` },
    ]);
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index] as Outgoing;
    const size = maxRecordSize(message) + BATCH_HEADER_BYTES;
    if (size > facts.messageBytes) {
      return naming(
        'too-large',
        index,
        `takes ${size} bytes, and the topic's max.message.bytes is ${facts.messageBytes}`,
      );
    }
    if (facts.isCompacted && message.key === null) {
      return naming('key-missing', index, 'has no value for ingest.key, which a compacted topic needs');
    }
  }
  return undefined;
}
