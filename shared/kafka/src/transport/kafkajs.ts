import type { Socket } from 'node:net';
import kafkajs, { type LogEntry, type PartitionAssigner } from 'kafkajs';
import { kafkaFault } from '../faults.ts';
import type { Settings } from '../options.ts';
import type { Broker } from './broker.ts';
import { kafkajsSasl } from './sasl.ts';
import { openSocket } from './socket.ts';

// With broker.ts, this file names all the internals of kafkajs 2.2.4 that we lean on.

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Connection {
  readonly socket?: Socket;
  readonly ssl: unknown;
  readonly sasl: unknown;
  /** In milliseconds from signing in; 0 for no limit. */
  readonly sessionLifetime: { toNumber(): number };
  reauthenticationThreshold: number;
  /** What has arrived of the next response. */
  chunks: Buffer[];
  readonly bytesBuffered: number;
  readonly versions: Record<number, { minVersion: number; maxVersion: number } | undefined>;
  readonly requestQueue: { pending: unknown[]; scheduleCheckPendingRequests(): void; destroy(): void };
  connect(): Promise<unknown>;
  isConnected(): boolean;
  send<T>(exchange: {
    request: { apiKey: number; apiVersion: number; apiName: string; encode(): { buf: Buffer; buffer: Buffer } };
    response: { decode(payload: Buffer): { payload: Buffer }; parse(decoded: { payload: Buffer }): T };
  }): Promise<T>;
}

interface ConnectionPool {
  readonly pool: Connection[];
  getConnection(): Promise<Connection>;
}

interface Cluster {
  readonly rootLogger: unknown;
  readonly connectionPoolBuilder: { build(address: Address): Promise<ConnectionPool> };
  readonly brokerPool: { createBroker(options: { connectionPool: ConnectionPool; logger: unknown }): Broker };
}

/** One connection, not yet made, and kafkajs's requests over it. */
export type Dial = (address: Address) => Promise<{ broker: Broker; connection: Connection }>;

export const CONNECT_TIMEOUT_MS = 10_000;

export function createDial(settings: Settings): Dial {
  const cluster = captureCluster(settings);
  requireFunctions(cluster?.connectionPoolBuilder?.build, cluster?.brokerPool?.createBroker);
  const { connectionPoolBuilder, brokerPool, rootLogger } = cluster as Cluster;
  return async (address) => {
    const connectionPool = await connectionPoolBuilder.build(address);
    const connection = connectionPool.pool?.[0] as Connection;
    requireFunctions(connection?.send, connection?.requestQueue?.scheduleCheckPendingRequests);
    stopIdleTimer(connection.requestQueue);
    // A link is replaced before its session ends. kafkajs would sign in again in place: before every request if
    // sessions are short, which brokers refuse, and in vain if the new credentials name another principal.
    connection.reauthenticationThreshold = Number.MIN_SAFE_INTEGER;
    // kafkajs would reconnect with half of an old response still in its buffers.
    connectionPool.getConnection = async () => connection;
    // Else Broker.connect takes an open socket for a finished handshake.
    const broker = Object.assign(brokerPool.createBroker({ connectionPool, logger: rootLogger }), {
      isConnected: () => false,
    });
    return { broker, connection };
  };
}

/** kafkajs shows its cluster only to an assigner's factory. The consumer is never run. */
function captureCluster({ brokers, clientId = 'viewgate', tls, sasl, log }: Settings): Cluster | undefined {
  const kafka = new kafkajs.Kafka({
    brokers: [...brokers],
    clientId,
    ssl: tls,
    socketFactory: openSocket,
    sasl: sasl && kafkajsSasl(sasl, log),
    connectionTimeout: CONNECT_TIMEOUT_MS,
    // Its own check wakes ten times a second for each connection, and leaves the socket open.
    enforceRequestTimeout: false,
    logLevel: log?.isLevelEnabled('debug') ? kafkajs.logLevel.DEBUG : kafkajs.logLevel.NOTHING,
    // The other fields hold whole responses, those of the SASL exchange among them.
    logCreator:
      () =>
      ({ namespace, log: { message, broker, error } }: LogEntry) =>
        log?.debug({ kafkajs: namespace, broker, error }, message),
  });
  let captured: Cluster | undefined;
  const capture = ({ cluster }: { cluster: unknown }): object => {
    captured = cluster as Cluster;
    return {};
  };
  kafka.consumer({ groupId: 'unused', partitionAssigners: [capture as PartitionAssigner] });
  return captured;
}

/** After its first response, a request queue sets a 1 ms timer again and again, with nothing to send. */
function stopIdleTimer(queue: Connection['requestQueue']): void {
  const schedule = queue.scheduleCheckPendingRequests.bind(queue);
  queue.scheduleCheckPendingRequests = (): void => {
    if (queue.pending.length > 0) schedule();
  };
}

function requireFunctions(...members: unknown[]): void {
  if (members.some((member) => typeof member !== 'function')) {
    throw kafkaFault('kafkajs-changed', 'The installed kafkajs lacks internals that viewgate needs');
  }
}
