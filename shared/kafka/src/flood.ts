import type { Message, TopicPartition } from '@viewgate/core';
import { Cluster, describePartition } from './cluster.ts';
import { brokerFault } from './faults.ts';
import { type KafkaOptions, withDefaults } from './options.ts';
import { produceRequest } from './protocol/produce.ts';
import { stampBatch, writeBatch } from './records/writer.ts';

const NOT_IDEMPOTENT = { id: -1n, epoch: -1 };

/** For load tests: one batch, encoded once and produced again and again, so that the load costs next to nothing. */
export class Flood {
  private readonly cluster: Cluster;
  private readonly batch: Buffer;

  constructor(options: KafkaOptions, messages: readonly Message[]) {
    this.cluster = new Cluster(withDefaults(options));
    this.batch = writeBatch(messages);
    stampBatch(this.batch, NOT_IDEMPOTENT, -1);
  }

  /** One attempt. */
  async send(to: TopicPartition): Promise<void> {
    const { cluster, batch: bytes } = this;
    const leader = (await cluster.leaders(to.topic)).of(to.partition);
    const [answer] = await cluster.links.to(leader).send(produceRequest([{ ...to, bytes }], cluster.brokerTimeoutMs));
    if (answer?.errorCode) throw brokerFault(answer.errorCode, describePartition(to));
  }

  close(): void {
    this.cluster.links.close();
  }
}
