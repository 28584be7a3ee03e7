import { partitionKey, type TopicPartition } from '@viewgate/core';
import type { Admin } from '../admin.ts';
import type { Outgoing, Producer } from '../api.ts';
import type { Cluster } from '../cluster.ts';
import { hasCode } from '../faults.ts';
import type { ProducerIdentity } from '../records/writer.ts';
import { formatAddress } from '../transport/link.ts';
import type { Links } from '../transport/links.ts';
import { Outbox } from './outbox.ts';
import { PartitionQueue } from './partition-queue.ts';
import { Sequencer } from './sequencer.ts';

export class IdempotentProducer implements Producer {
  readonly #queues = new Map<string, PartitionQueue>();
  readonly #outboxes = new Map<string, Outbox>();
  readonly #sizeLimits = new Map<string, Promise<number>>();
  #identity: ProducerIdentity | undefined;
  #nextIdentity: Promise<ProducerIdentity> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly links: Links,
    private readonly admin: Admin,
  ) {}

  send(to: TopicPartition, messages: readonly Outgoing[]): Promise<number> {
    if (this.links.closed.aborted) return Promise.reject(this.links.closed.reason);
    if (messages.length === 0) return this.admin.listOffsets([to], 'latest').then(([end]) => end?.offset ?? 0);
    const key = partitionKey(to);
    let queue = this.#queues.get(key);
    if (!queue) {
      queue = this.#newQueue({ topic: to.topic, partition: to.partition });
      this.#queues.set(key, queue);
    }
    return queue.send(messages);
  }

  /** Calls that are still waiting fail, and may or may not be written. */
  async close(): Promise<void> {
    this.links.close();
  }

  #newQueue(to: TopicPartition): PartitionQueue {
    const sequencer = new Sequencer({
      identity: (spent) => this.#identityAfter(spent),
      send: (bytes) => this.#sendToLeader(to, bytes),
      retry: (attempt) => this.links.retry(attempt, this.cluster.settings.produceRetryMs),
    });
    return new PartitionQueue(to, sequencer, (freshness) => this.#sizeLimit(to.topic, freshness));
  }

  async #sendToLeader(to: TopicPartition, bytes: Buffer): Promise<number> {
    try {
      const leader = (await this.links.untilClosed(this.cluster.leaders(to.topic))).of(to.partition);
      const name = formatAddress(leader);
      const outbox = this.#outboxes.get(name) ?? new Outbox(() => this.links.to(leader), this.cluster.brokerTimeoutMs);
      this.#outboxes.set(name, outbox);
      return await outbox.send({ ...to, bytes });
    } catch (error) {
      this.cluster.doubt(to.topic);
      throw error;
    }
  }

  /** The other partitions go on under the identity that they have. */
  async #identityAfter(spent: ProducerIdentity | undefined): Promise<ProducerIdentity> {
    if (this.#identity && this.#identity !== spent) return this.#identity;
    this.#nextIdentity ??= this.#newIdentity().finally(() => {
      this.#nextIdentity = undefined;
    });
    return this.links.untilClosed(this.#nextIdentity);
  }

  async #newIdentity(): Promise<ProducerIdentity> {
    const { producerId, producerEpoch } = await this.cluster.askAny((link) =>
      link.call('producer id', (broker) => broker.initProducerId({ transactionalId: null, transactionTimeout: 0 })),
    );
    this.#identity = { id: BigInt(producerId), epoch: producerEpoch };
    return this.#identity;
  }

  #sizeLimit(topic: string, freshness: 'cached' | 'fresh'): Promise<number> {
    const known = this.#sizeLimits.get(topic);
    if (known && freshness === 'cached') return known;
    const limit = this.links.untilClosed(this.admin.topicConfig(topic)).then(
      (config) => Number(config.get('max.message.bytes') ?? Number.POSITIVE_INFINITY),
      (error) => {
        // The right to write does not include the right to read configs. The broker then judges sizes alone.
        if (hasCode(error, 'kafka-authorization')) return Number.POSITIVE_INFINITY;
        this.#sizeLimits.delete(topic);
        throw error;
      },
    );
    this.#sizeLimits.set(topic, limit);
    return limit;
  }
}
