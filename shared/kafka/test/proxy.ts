import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { int } from './batches.ts';

export const API = {
  produce: 0,
  fetch: 1,
  listOffsets: 2,
  metadata: 3,
  commit: 8,
  findCoordinator: 10,
  join: 11,
  heartbeat: 12,
  describeConfigs: 32,
};

/** What to do with one exchange. Frames include their length. */
export interface Interference {
  /** Keeps the request from the broker. */
  readonly swallow?: boolean;
  /** Changes the request in place. */
  alter?(request: Buffer): void;
  /** Gives what the client gets instead. */
  respond?(response: Buffer): Buffer;
  readonly thenClose?: boolean;
}

export interface KafkaProxy {
  readonly address: string;
  readonly clients: ReadonlySet<Socket>;
  requests(apiKey: number): Buffer[];
  /** For the next requests of this kind. */
  interfere(apiKey: number, interference: Interference, times?: number): void;
}

/** Stands before one broker for one test, and advertises itself in the broker's place. */
export async function startProxy(broker: string): Promise<KafkaProxy> {
  const [host, port] = broker.split(':') as [string, string];
  const clients = new Set<Socket>();
  const seen: Buffer[] = [];
  const plans = new Map<number, { interference: Interference; times: number }>();

  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host, port: Number(port), noDelay: true });
    const pending: { apiKey: number; interference?: Interference }[] = [];
    clients.add(client);
    for (const socket of [client, upstream]) {
      socket.on('error', () => {});
      socket.on('close', () => {
        clients.delete(client);
        client.destroy();
        upstream.destroy();
      });
    }
    onFrames(client, (request) => {
      seen.push(request);
      const apiKey = request.readInt16BE(4);
      const plan = plans.get(apiKey);
      const interference = plan && plan.times-- > 0 ? plan.interference : undefined;
      if (interference?.swallow) return;
      interference?.alter?.(request);
      pending.push({ apiKey, interference });
      upstream.write(request);
    });
    onFrames(upstream, (response) => {
      const { apiKey, interference } = pending.shift()!;
      if (apiKey === API.metadata || apiKey === API.findCoordinator) {
        const at = response.indexOf(Buffer.concat([Buffer.from(host), int(Number(port), 4)]));
        if (at >= 0) response.writeInt32BE(ownPort, at + host.length);
      }
      client.write(interference?.respond?.(response) ?? response);
      if (interference?.thenClose) client.end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const ownPort = (server.address() as AddressInfo).port;
  onTestFinished(() => {
    for (const client of clients) client.destroy();
    server.close();
  });
  return {
    address: `127.0.0.1:${ownPort}`,
    clients,
    requests: (apiKey) => seen.filter((request) => request.readInt16BE(4) === apiKey),
    interfere: (apiKey, interference, times = 1) => plans.set(apiKey, { interference, times }),
  };
}

export const LOSE_RESPONSE: Interference = { respond: () => Buffer.alloc(0), thenClose: true };

/** Puts an error code in the response, counted from its end if `at` is negative. */
export function answerWith(errorCode: number, at: number): Interference {
  return {
    respond(response) {
      response.writeInt16BE(errorCode, at < 0 ? response.length + at : at);
      return response;
    },
  };
}

function onFrames(socket: Socket, handle: (frame: Buffer) => void): void {
  let buffered = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    buffered = Buffer.concat([buffered, chunk]);
    while (buffered.length >= 4 && buffered.length >= 4 + buffered.readInt32BE(0)) {
      const frame = buffered.subarray(0, 4 + buffered.readInt32BE(0));
      buffered = buffered.subarray(frame.length);
      handle(frame);
    }
  });
}
