import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createKafkaClient, Flood, type KafkaClient } from '@viewgate/kafka';
import { createDatabase, type LocalClickHouse, startClickHouse, startKafka } from '@viewgate/stack';
import { stringify } from 'yaml';
import { sum } from '../campaign.ts';
import type { Processes, Viewgate } from '../processes.ts';
import { insist, rest } from '../waiting.ts';
import { Census } from './census.ts';
import { BATCH_ROWS, batchOfMessages, configOf, PARTITIONS, SCHEMA, TOPIC } from './pipeline.ts';
import { freeGigabytes, type Usage, usageOf } from './usage.ts';

const TICK_MS = 100;
const SAMPLE_MS = 1_000;
const LEAST_FREE_GIGABYTES = 3;
const BROKER_CONFIG = { 'log.retention.check.interval.ms': 2_000, 'log.initial.task.delay.ms': 0 };
const TOPIC_CONFIG = { 'segment.bytes': `${2 ** 26}`, 'file.delete.delay.ms': '0' };

/** One gateway with default settings, under a load that costs little to make. */
export class Soak {
  /** By partition; they are all alike. */
  private end = 0;
  private committed: readonly number[] = [0];
  private readonly freeAtStart = freeGigabytes();
  peakGigabytes = 0;

  constructor(
    readonly clickhouse: LocalClickHouse,
    private readonly kafka: KafkaClient,
    private readonly flood: Flood,
    private readonly census: Census,
    private readonly gateway: Viewgate,
  ) {}

  get produced(): number {
    return this.end * PARTITIONS;
  }

  get delivered(): number {
    return sum(this.committed);
  }

  /** Produces, for as long as `goesOn` says, until there are as many records as `wanted` says. Samples the gateway each second. */
  async load(wanted: () => number, goesOn: () => boolean): Promise<Usage[]> {
    const samples: Usage[] = [];
    for (let nextSample = Date.now(); goesOn(); await rest(TICK_MS)) {
      await this.readCommitted();
      for (; this.produced < wanted(); this.end += BATCH_ROWS) {
        await Promise.all(
          Array.from({ length: PARTITIONS }, (_, partition) => this.flood.send({ topic: TOPIC, partition })),
        );
      }
      if (Date.now() < nextSample) continue;
      nextSample = Date.now() + SAMPLE_MS;
      samples.push(usageOf(this.gateway.pid));
      const free = freeGigabytes();
      if (free < LEAST_FREE_GIGABYTES) throw new Error(`Only ${free.toFixed(1)} GB of the disk are left`);
      this.peakGigabytes = Math.max(this.peakGigabytes, this.freeAtStart - free);
      await this.census.dropBelow(Math.min(...this.committed));
    }
    return samples;
  }

  /** Lets Kafka delete all but this many bytes of each partition. */
  retain(bytes: number): Promise<void> {
    return this.kafka.alterTopicConfig(TOPIC, { 'retention.bytes': String(bytes) });
  }

  async isReady(): Promise<boolean> {
    return (await fetch(`${this.gateway.address}/readyz`)).ok;
  }

  /** Waits for the last record, stops the gateway, and counts. */
  async finish(): Promise<string[]> {
    await insist(async () => {
      await this.readCommitted();
      if (this.delivered < this.produced) throw new Error(`It stopped at ${this.delivered} of ${this.produced} rows`);
      if (!(await this.isReady())) throw new Error('A hold is left standing');
    });
    this.gateway.signal('SIGTERM');
    await this.gateway.exit;
    return this.census.problems(Array<number>(PARTITIONS).fill(this.end));
  }

  private async readCommitted(): Promise<void> {
    const offsets = await this.kafka.committedOffsets('viewgate.hits');
    if (offsets.length === PARTITIONS) this.committed = offsets.map(({ offset }) => offset);
  }
}

/** Runs `work` on servers of its own. */
export async function withSoak<T>(processes: Processes, work: (soak: Soak) => Promise<T>): Promise<T> {
  const starting = [startKafka({ config: BROKER_CONFIG }), startClickHouse()] as const;
  const clients: { close(): unknown }[] = [];
  try {
    const [{ brokers }, clickhouse] = await Promise.all(starting);
    const [kafka, flood] = [createKafkaClient({ brokers }), new Flood({ brokers }, batchOfMessages())];
    clients.push(kafka, flood);
    const db = await createDatabase(clickhouse.url, 'soak');
    await Promise.all([
      db.sql(SCHEMA),
      kafka.createTopic(TOPIC, { partitions: PARTITIONS, config: TOPIC_CONFIG }),
      writeFile(join(processes.directory, 'viewgate.yaml'), stringify(configOf(brokers, clickhouse.url, db.name))),
    ]);
    await processes.prepare();
    const soak = new Soak(clickhouse, kafka, flood, new Census(db), processes.addGateway());
    await insist(async () => {
      if (!(await soak.isReady())) throw new Error('The gateway does not get ready');
    });
    return await work(soak);
  } finally {
    await processes.killAll();
    await Promise.all(clients.map((client) => client.close()));
    await Promise.allSettled(starting.map(async (server) => (await server).stop()));
  }
}
