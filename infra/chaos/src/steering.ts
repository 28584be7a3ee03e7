// biome-ignore lint/style/noRestrictedImports: the campaign shares no code with the product, and librdkafka cannot reassign replicas
import kafkajs, { type Admin } from 'kafkajs';
import type { Dice } from './dice.ts';
import { insist } from './waiting.ts';

const OFFSETS_TOPIC = '__consumer_offsets';

/** Changes the topics of a cluster in which a broker may be down. */
export class Steering {
  private readonly kafka: kafkajs.Kafka;

  constructor(private readonly brokers: string[]) {
    const logLevel = kafkajs.logLevel.NOTHING;
    this.kafka = new kafkajs.Kafka({ brokers, logLevel, retry: { retries: 0 }, requestTimeout: 10_000 });
  }

  async createTopic(topic: string, numPartitions: number): Promise<void> {
    const topics = [{ topic, numPartitions }];
    await insist(() => this.ask((admin) => admin.createTopics({ topics, waitForLeaders: false })));
  }

  deleteTopics(topics: string[]): Promise<void> {
    return this.ask((admin) => admin.deleteTopics({ topics }));
  }

  addPartition(topic: string): Promise<void> {
    return this.ask(async (admin) => {
      const count = (await leadersOf(admin, topic)).length + 1;
      await admin.createPartitions({ topicPartitions: [{ topic, count }] });
    });
  }

  /** A group's coordinator leads the partition of the offsets topic that Java's hash of its name gives. */
  async coordinatorOf(group: string): Promise<number> {
    const leaders = await this.ask((admin) => leadersOf(admin, OFFSETS_TOPIC));
    const hash = [...group].reduce((sum, letter) => (Math.imul(sum, 31) + letter.charCodeAt(0)) | 0, 0);
    return leaders[Math.abs(hash) % leaders.length] ?? -1;
  }

  /** Takes a partition's replica from its leader. Gives a function that puts it back. */
  async moveLeader(topics: readonly string[], dice: Dice): Promise<() => Promise<void>> {
    const topic = dice.pick([...topics, OFFSETS_TOPIC]) as string;
    const leaders = await this.ask((admin) => leadersOf(admin, topic));
    const partition = dice.between(0, leaders.length - 1);
    const assign = (replicas: number[]): Promise<void> =>
      this.ask((admin) =>
        admin.alterPartitionReassignments({ topics: [{ topic, partitionAssignment: [{ partition, replicas }] }] }),
      );
    const all = [...this.brokers.keys()];
    const others = all.filter((broker) => broker !== leaders[partition]);
    await insist(() => assign(others));
    return () => insist(() => assign([...new Set([...others, ...all])]));
  }

  private async ask<T>(request: (admin: Admin) => Promise<T>): Promise<T> {
    const admin = this.kafka.admin();
    try {
      await admin.connect();
      return await request(admin);
    } finally {
      await admin.disconnect();
    }
  }
}

/** By partition. */
async function leadersOf(admin: Admin, topic: string): Promise<number[]> {
  const { topics } = await admin.fetchTopicMetadata({ topics: [topic] });
  const partitions = topics.flatMap((found) => found.partitions);
  return partitions.sort((a, b) => a.partitionId - b.partitionId).map(({ leader }) => leader);
}
