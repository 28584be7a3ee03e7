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
import { configOf, SCHEMA, TOPICS } from './pipeline.ts';
import { Processes } from './processes.ts';
import { brokerAddressRewriter, FaultProxy } from './proxy.ts';
import { Steering } from './steering.ts';
import { insist } from './waiting.ts';

/** The servers and processes of one campaign. viewgate reaches the servers only through the proxies. */
export interface Rig {
  readonly kafka: LocalKafka;
  readonly steering: Steering;
  readonly clickhouse: LocalClickHouse;
  readonly db: Database;
  readonly proxies: { readonly kafka: FaultProxy; readonly clickhouse: FaultProxy };
  readonly processes: Processes;
  /** Adds a line to campaign.log. */
  note(text: string): void;
}

const portOf = (address: string): number => Number(address.split(':').at(-1));

/** Runs `work` on fresh servers with the pipeline prepared, and leaves only the logs in `directory` behind. */
export async function withRig<T>(directory: string, work: (rig: Rig) => Promise<T>): Promise<T> {
  const starting = [startKafka({ brokers: 3, config: { 'min.insync.replicas': 2 } }), startClickHouse()] as const;
  const processes = new Processes(directory);
  let proxies: Rig['proxies'] | undefined;
  try {
    const [kafka, clickhouse] = await Promise.all(starting);
    proxies = {
      kafka: await FaultProxy.open(kafka.brokers.map(portOf), brokerAddressRewriter),
      clickhouse: await FaultProxy.open([portOf(clickhouse.url)]),
    };
    const steering = new Steering(kafka.brokers);
    const db = await createDatabase(clickhouse.url, 'chaos');
    const config = configOf(proxies.kafka.addresses, `http://${proxies.clickhouse.addresses[0]}`, db.name);
    await Promise.all([
      db.sql(SCHEMA),
      writeFile(join(directory, 'viewgate.yaml'), stringify(config, { aliasDuplicateObjects: false })),
      ...TOPICS.map((topic) => steering.createTopic(topic, 4)),
    ]);
    await insist(async () => {
      const { code, stdout, stderr } = await processes.command('prepare', '--yes');
      if (code !== 0) throw new Error(`prepare failed: ${stdout}${stderr}`);
    });
    const note = (text: string): void =>
      appendFileSync(join(directory, 'campaign.log'), `${new Date().toISOString()} ${text}\n`);
    return await work({ kafka, steering, clickhouse, db, proxies, processes, note });
  } finally {
    await processes.killAll();
    for (const proxy of Object.values(proxies ?? {})) proxy.close();
    await Promise.allSettled(starting.map(async (server) => (await server).stop()));
  }
}
