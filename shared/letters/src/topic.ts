import { Fault, type RecordCursor, type TopicPartition } from '@viewgate/core';
import { type KafkaClient, type Producer, readRange } from '@viewgate/kafka';
import type { Entry } from './chunks.ts';

/** Compaction keeps an open letter for good, and recovery finds a block's letters by the time that we give them. */
const REQUIRED_CONFIG: Readonly<Record<string, string>> = {
  'cleanup.policy': 'compact',
  'message.timestamp.type': 'CreateTime',
};

const LARGEST_VALUE = 900_000;

/** The dead-letter topic as a log of keyed entries. All go to partition 0, so that their order is total. */
export class DeadLetterTopic {
  private readonly partition: TopicPartition;
  private readonly producer: Producer;
  private valueLimit?: number;

  constructor(
    private readonly kafka: KafkaClient,
    readonly name: string,
  ) {
    this.partition = { topic: name, partition: 0 };
    this.producer = kafka.producer();
  }

  async exists(): Promise<boolean> {
    return (await this.kafka.describeTopic(this.name)) !== undefined;
  }

  create(): Promise<void> {
    return this.kafka.createTopic(this.name, { partitions: 1, config: REQUIRED_CONFIG });
  }

  /** The settings that must change, with the values that they need. */
  async wrongConfig(): Promise<Record<string, string>> {
    const config = await this.kafka.topicConfig(this.name);
    return Object.fromEntries(Object.entries(REQUIRED_CONFIG).filter(([key, value]) => config.get(key) !== value));
  }

  async verify(): Promise<void> {
    const wrong = Object.entries(await this.wrongConfig()).map(([key, value]) => `${key}=${value}`);
    if (wrong.length === 0) return;
    const message = `The dead-letter topic ${this.name} needs ${wrong.join(' and ')}, or letters could be lost.`;
    throw new Fault('setup', 'dead-letter-topic-unsafe', message, 'Run `viewgate prepare`.');
  }

  async largestValue(): Promise<number> {
    this.valueLimit ??= Number((await this.kafka.topicConfig(this.name)).get('max.message.bytes'));
    return Math.min(LARGEST_VALUE, Math.floor(this.valueLimit * 0.9));
  }

  /** No entry is stamped before `notBefore`, even if this machine's clock is behind the one that gave that time. */
  async append(entries: readonly Entry[], notBefore = 0): Promise<void> {
    if (entries.length === 0) return;
    const timestamp = Math.max(Date.now(), notBefore);
    const messages = entries.map(({ key, value }) => ({ key: Buffer.from(key), value, headers: [], timestamp }));
    await this.producer.send(this.partition, messages);
  }

  async offsetAt(time: 'earliest' | 'latest' | number): Promise<number> {
    const [position] = await this.kafka.listOffsets([this.partition], time);
    return position?.offset ?? 0;
  }

  /** Calls `visit` for each entry, and yields after each batch. */
  async *scan(from: number, to: number, visit: (key: string, record: RecordCursor) => void): AsyncGenerator<void> {
    for await (const batch of readRange(this.kafka, [{ ...this.partition, offset: from, end: to }])) {
      const record = batch.open();
      if ('unreadable' in record) continue;
      while (record.next() && record.offset < to) {
        if (record.keyStart >= 0) visit(record.bytes.toString('utf8', record.keyStart, record.keyEnd), record);
      }
      yield;
    }
  }

  async visit(from: number, to: number, visit: (key: string, record: RecordCursor) => void): Promise<void> {
    for await (const _ of this.scan(from, to, visit));
  }

  close(): Promise<void> {
    return this.producer.close();
  }
}

export function textOf(record: RecordCursor): string {
  return record.bytes.toString('utf8', record.valueStart, record.valueEnd);
}

export function bytesCopy(record: RecordCursor): Buffer {
  return Buffer.from(record.bytes.subarray(record.valueStart, record.valueEnd));
}
