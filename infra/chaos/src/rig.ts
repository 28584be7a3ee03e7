import { appendFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  createDatabase,
  type Database,
  type LocalClickHouse,
  type LocalKafka,
  startClickHouse,
  startKafka,
} from '@viewgate/stack';
import { stringify } from 'yaml';
import { configOf, inKafka, SCHEMA, TOPICS, topicsOf } from './pipeline.ts';
import { Processes } from './processes.ts';
import { brokerAddressRewriter, FaultProxy } from './proxy.ts';
import { Steering } from './steering.ts';

export interface Servers {
  readonly kafka: LocalKafka;
  readonly clickhouse: LocalClickHouse;
}

/** The servers and processes of one campaign. viewgate reaches the servers only through the proxies. */
export interface Rig extends Servers {
  readonly steering: Steering;
  /** Its name also begins those of the campaign's topics and groups. */
  readonly db: Database;
  readonly proxies: { readonly kafka: FaultProxy; readonly clickhouse: FaultProxy };
  readonly processes: Processes;
  /** Adds a line to campaign.log. */
  note(text: string): void;
}

const portOf = (address: string): number => Number(address.split(':').at(-1));

export async function withServers<T>(work: (servers: Servers) => Promise<T>): Promise<T> {
  const starting = [startKafka({ brokers: 3, config: { 'min.insync.replicas': 2 } }), startClickHouse()] as const;
  try {
    const [kafka, clickhouse] = await Promise.all(starting);
    return await work({ kafka, clickhouse });
  } finally {
    await Promise.allSettled(starting.map(async (server) => (await server).stop()));
  }
}

/** Runs `work` with a fresh pipeline prepared, and leaves only the logs in `directory` behind. */
export async function withRig<T>(
  { kafka, clickhouse }: Servers,
  name: string,
  directory: string,
  work: (rig: Rig) => Promise<T>,
): Promise<T> {
  const processes = new Processes(directory);
  const steering = new Steering(kafka.brokers);
  const db = await createDatabase(clickhouse.url, name);
  const proxies = {
    kafka: await FaultProxy.open(kafka.brokers.map(portOf), brokerAddressRewriter),
    clickhouse: await FaultProxy.open([portOf(clickhouse.url)]),
  };
  try {
    const config = configOf(proxies.kafka.addresses, `http://${proxies.clickhouse.addresses[0]}`, name);
    await Promise.all([
      db.sql(SCHEMA),
      writeFile(join(directory, 'viewgate.yaml'), stringify(config, { aliasDuplicateObjects: false })),
      ...TOPICS.map((topic) => steering.createTopic(inKafka(name, topic), 4)),
    ]);
    await processes.prepare();
    const note = (text: string): void =>
      appendFileSync(join(directory, 'campaign.log'), `${new Date().toISOString()} ${text}\n`);
    return await work({ kafka, steering, clickhouse, db, proxies, processes, note });
  } finally {
    await processes.killAll();
    for (const proxy of Object.values(proxies)) proxy.close();
    // What is left would slow every restart of a server in later campaigns.
    await Promise.allSettled([db.drop(), steering.deleteTopics(topicsOf(name))]);
  }
}
