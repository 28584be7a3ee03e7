import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { kafkaClassPath } from './cache.ts';
import { requireInstalled } from './prerequisites.ts';
import { freePort, Sandbox, type Server } from './sandbox.ts';
import { JVM_FLAGS, runKafkaTool } from './tools.ts';

type Properties = Record<string, string | number | boolean>;

export interface KafkaOptions {
  /** With more than one, topics have up to three replicas and the controller runs apart, so any broker can be killed. */
  readonly brokers?: number;
  /** Further server properties. Clients use the listener named CLIENT; the others are INTERNAL and CONTROLLER. */
  readonly config?: Properties;
  /** Further listeners of the first broker, by name, each with its security protocol. */
  readonly listeners?: Readonly<Record<string, string>>;
  /** As `kafka-storage format --add-scram` takes them. */
  readonly scramUsers?: readonly string[];
}

export interface LocalKafka {
  /** A broker's index here is its node id. */
  readonly brokers: string[];
  /** The addresses of the further listeners. */
  readonly listeners: Readonly<Record<string, string>>;
  /** As kill -9. */
  kill(broker?: number): Promise<void>;
  /** On the same port and data; kills the broker first if it is running. Its replicas may not yet be in sync. */
  restart(broker?: number): Promise<void>;
  stop(): Promise<void>;
}

export async function startKafka(options: KafkaOptions = {}): Promise<LocalKafka> {
  const { brokers: count = 1, config = {}, listeners: protocols = {}, scramUsers = [] } = options;
  await Promise.all([requireInstalled('java'), kafkaClassPath()]);
  return Sandbox.open('kafka', async (sandbox) => {
    const controller = await freeAddress();
    const brokers = await Promise.all(Array.from({ length: count }, freeAddress));
    const nodes = await Promise.all(
      brokers.map((address) => brokerRole(address, count === 1 ? controller : undefined)),
    );
    const listeners: Record<string, string> = {};
    for (const name of Object.keys(protocols)) {
      listeners[name] = await freeAddress();
      (nodes[0] as Properties).listeners += `,${name}://${listeners[name]}`;
    }
    if (count > 1) nodes.push({ 'process.roles': 'controller', listeners: `CONTROLLER://${controller}` });
    const shared = {
      ...clusterProperties(count, protocols),
      'controller.quorum.voters': `${nodes.length - 1}@${controller}`,
    };
    // In hex, because Kafka's argument parser takes a leading dash for an option.
    const clusterId = `${randomBytes(11).toString('hex').slice(1)}A`;
    const servers = await Promise.all(
      nodes.map((node, id) => formatNode(sandbox, clusterId, id, { ...shared, ...node, ...config }, scramUsers)),
    );
    await Promise.all(servers.map((server) => server.restart()));
    const serverOf = (broker: number): Server => {
      const server = servers[broker];
      if (!server || broker >= count) throw new RangeError(`There is no broker ${broker}`);
      return server;
    };
    return {
      brokers,
      listeners,
      kill: (broker = 0) => serverOf(broker).kill(),
      restart: (broker = 0) => serverOf(broker).restart(),
      stop: () => sandbox.close(),
    };
  });
}

async function freeAddress(): Promise<string> {
  return `127.0.0.1:${await freePort()}`;
}

async function brokerRole(address: string, controller: string | undefined): Promise<Properties> {
  const listeners = `CLIENT://${address},INTERNAL://${await freeAddress()}`;
  return {
    'process.roles': controller ? 'broker,controller' : 'broker',
    listeners: controller ? `${listeners},CONTROLLER://${controller}` : listeners,
    'inter.broker.listener.name': 'INTERNAL',
  };
}

function clusterProperties(brokers: number, protocols: Readonly<Record<string, string>>): Properties {
  const all = { CLIENT: 'PLAINTEXT', INTERNAL: 'PLAINTEXT', CONTROLLER: 'PLAINTEXT', ...protocols };
  const replicas = Math.min(brokers, 3);
  return {
    'controller.listener.names': 'CONTROLLER',
    'listener.security.protocol.map': Object.entries(all)
      .map((pair) => pair.join(':'))
      .join(),
    'default.replication.factor': replicas,
    'offsets.topic.replication.factor': replicas,
    'offsets.topic.num.partitions': replicas,
    'transaction.state.log.replication.factor': replicas,
    'transaction.state.log.num.partitions': replicas,
    'transaction.state.log.min.isr': 1,
    // Groups form, dead brokers are replaced and compaction runs at the pace of a test.
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'broker.heartbeat.interval.ms': 500,
    'broker.session.timeout.ms': brokers > 1 ? 3000 : 9000,
    'log.cleaner.backoff.ms': 1000,
    'log.cleaner.dedupe.buffer.size': 16 * 2 ** 20,
  };
}

async function formatNode(
  sandbox: Sandbox,
  clusterId: string,
  id: number,
  properties: Properties,
  scramUsers: readonly string[],
): Promise<Server> {
  const name = `kafka-${id}`;
  const file = join(sandbox.directory, `${name}.properties`);
  const all = { ...properties, 'node.id': id, 'log.dirs': join(sandbox.directory, name) };
  const lines = Object.entries(all).map(([key, value]) => `${key}=${value}\n`);
  await writeFile(file, lines.join(''));
  const users = scramUsers.flatMap((user) => ['--add-scram', user]);
  await runKafkaTool('kafka.tools.StorageTool', ['format', '--cluster-id', clusterId, '--config', file, ...users]);
  const flags = [
    ...JVM_FLAGS,
    '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info',
    // Compression libraries unpack themselves there, and a killed JVM removes nothing.
    `-Djava.io.tmpdir=${sandbox.directory}`,
  ];
  return sandbox.server({
    name,
    command: ['java', ...flags, '-cp', await kafkaClassPath(), 'kafka.Kafka', file],
    ready: 'Kafka Server started',
  });
}
