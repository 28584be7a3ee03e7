import { type Position, partitionKey, type TopicPartition } from '@viewgate/core';
import type { CommittedOffset, KafkaClient, TopicInfo } from './api.ts';
import type { Cluster } from './cluster.ts';
import { brokerFault, hasCode, kafkaFault } from './faults.ts';
import { decodeAssignment, decodeSubscription } from './group/membership-bytes.ts';
import { READ_COMMITTED } from './protocol/fetch.ts';
import { ASSIGNOR } from './protocol/join-group.ts';
import { alterConfigsRequest, createTopicRequest, TOPIC_RESOURCE, type TopicSpec } from './protocol/topics.ts';
import { byTopic } from './protocol/wire.ts';
import type { Address } from './transport/kafkajs.ts';
import type { Link } from './transport/link.ts';

const TOPIC_ALREADY_EXISTS = 36;
/** Every broker must hear of a new topic and make its logs, which takes a large or busy cluster a while. */
const NEW_TOPIC_PATIENCE_MS = 60_000;
const SPECIAL_TIMES = { latest: -1, earliest: -2 };

/** Topics, offsets and groups, over the client's shared connections. */
export class Admin {
  constructor(protected readonly cluster: Cluster) {}

  async listTopics(): Promise<string[]> {
    const { topics } = await this.#retry(() => this.cluster.metadata('all'));
    return topics.map(({ name }) => name).sort();
  }

  describeTopic(name: string): Promise<TopicInfo | undefined> {
    return this.#retry(async () => {
      const [topic] = (await this.cluster.metadata([name])).topics;
      if (!topic) return undefined;
      if (topic.errorCode === 0) return { name, id: topic.id, partitions: topic.leaders.size };
      const fault = brokerFault(topic.errorCode, `topic ${name}`);
      if (fault.code === 'topic-missing') return undefined;
      throw fault;
    });
  }

  async createTopic(name: string, options: TopicSpec = {}): Promise<void> {
    // Looking first spares the right to create topics.
    if (!(await this.describeTopic(name))) await this.#retry(() => this.#create(name, options));
    const notYet = kafkaFault('leader-moving', `Kafka topic ${name} was created but has not appeared yet`);
    await this.cluster.links.retry(async () => {
      const topic = await this.describeTopic(name);
      if (!topic) throw notYet;
      const partitions = Array.from({ length: topic.partitions }, (_, partition) => ({ topic: name, partition }));
      await this.#offsetsAt(partitions, SPECIAL_TIMES.latest).catch((error: unknown) => {
        throw hasCode(error, 'topic-missing') ? notYet : error;
      });
    }, NEW_TOPIC_PATIENCE_MS);
  }

  async topicConfig(name: string): Promise<Map<string, string>> {
    const resources = [{ type: TOPIC_RESOURCE, name, configNames: [] }];
    const described = await this.#retry(() =>
      this.cluster.askAny((link) => link.call(`topic ${name}`, (broker) => broker.describeConfigs({ resources }))),
    );
    const entries = described.resources.flatMap(({ configEntries }) => configEntries);
    return new Map(entries.map(({ configName, configValue }) => [configName, configValue ?? '']));
  }

  alterTopicConfig(name: string, config: Record<string, string>): Promise<void> {
    return this.#retry(async () => {
      const { errorCode, detail } = await this.cluster.askAny((link) => link.send(alterConfigsRequest(name, config)));
      if (errorCode !== 0) throw brokerFault(errorCode, `topic ${name}`, detail);
    });
  }

  listOffsets(partitions: readonly TopicPartition[], at: 'earliest' | 'latest' | number): Promise<Position[]> {
    return this.#retry(async () => {
      // The end is read first, so that a record written between the two requests is never skipped.
      const ends = typeof at === 'number' ? await this.#offsetsAt(partitions, SPECIAL_TIMES.latest) : undefined;
      const time = typeof at === 'number' ? Math.max(Math.ceil(at), 0) : SPECIAL_TIMES[at];
      const found = await this.#offsetsAt(partitions, time);
      return partitions.map(({ topic, partition }) => {
        const key = partitionKey({ topic, partition });
        const offset = found.get(key) ?? ends?.get(key);
        if (offset === undefined) throw kafkaFault('leader-moving', `Kafka gave no offset for ${key}`);
        return { topic, partition, offset };
      });
    });
  }

  committedOffsets(groupId: string): Promise<CommittedOffset[]> {
    return this.#askCoordinator(groupId, async (link) => {
      const { responses } = await link.call(`group ${groupId}`, (broker) =>
        broker.offsetFetch({ groupId, topics: [] }),
      );
      return responses.flatMap(({ topic, partitions }) =>
        partitions
          .map(({ partition, offset, metadata }) => ({
            topic,
            partition,
            offset: Number(offset),
            metadata: metadata ?? '',
          }))
          .filter(({ offset }) => offset >= 0),
      );
    });
  }

  groupMembers(groupId: string): ReturnType<KafkaClient['groupMembers']> {
    return this.#askCoordinator(groupId, async (link) => {
      const { groups } = await link.call(`group ${groupId}`, (broker) =>
        broker.describeGroups({ groupIds: [groupId] }),
      );
      return groups.flatMap(({ members, protocol, protocolType }) =>
        members.map(({ memberId, memberMetadata, memberAssignment }) => {
          if (protocolType !== 'consumer') return { memberId, topics: [], userData: Buffer.alloc(0), assigned: [] };
          const { topics, userData } = decodeSubscription(memberMetadata, protocol === ASSIGNOR);
          return { memberId, topics, userData, assigned: decodeAssignment(memberAssignment).assigned };
        }),
      );
    });
  }

  async #create(topic: string, spec: TopicSpec): Promise<void> {
    const { brokers, controller } = await this.cluster.metadata([]);
    const address = brokers.get(controller);
    if (!address) throw kafkaFault('kafka-busy', 'The Kafka cluster has no controller');
    const request = createTopicRequest(topic, spec, this.cluster.brokerTimeoutMs);
    const { errorCode, detail } = await this.cluster.links.to(address).send(request);
    if (errorCode !== 0 && errorCode !== TOPIC_ALREADY_EXISTS) throw brokerFault(errorCode, `topic ${topic}`, detail);
  }

  /** By partition key. A partition with no record at or after the time is left out. */
  async #offsetsAt(partitions: readonly TopicPartition[], timestamp: number): Promise<Map<string, number>> {
    const offsets = new Map<string, number>();
    for (const [topic, ofTopic] of byTopic(partitions)) {
      try {
        const leaders = await this.cluster.leaders(topic);
        const byLeader = new Map<Address, { partition: number; timestamp: number }[]>();
        for (const partition of new Set(ofTopic.map((each) => each.partition))) {
          const leader = leaders.of(partition);
          if (!byLeader.get(leader)?.push({ partition, timestamp })) byLeader.set(leader, [{ partition, timestamp }]);
        }
        for (const [leader, asked] of byLeader) {
          const request = { isolationLevel: READ_COMMITTED, topics: [{ topic, partitions: asked }] };
          const { responses } = await this.cluster.links
            .to(leader)
            .call(`topic ${topic}`, (broker) => broker.listOffsets(request));
          for (const { partition, offset } of responses.flatMap((response) => response.partitions)) {
            if (Number(offset) >= 0) offsets.set(partitionKey({ topic, partition }), Number(offset));
          }
        }
      } catch (error) {
        this.cluster.doubt(topic);
        throw error;
      }
    }
    return offsets;
  }

  #askCoordinator<T>(groupId: string, ask: (link: Link) => Promise<T>): Promise<T> {
    return this.#retry(async () => ask(this.cluster.links.to(await this.cluster.coordinator(groupId))));
  }

  #retry<T>(attempt: () => Promise<T>): Promise<T> {
    return this.cluster.links.retry(attempt);
  }
}
