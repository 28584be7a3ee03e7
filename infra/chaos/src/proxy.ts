import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Turns the chunks that a server sends on one connection into those that its client gets. */
export type Rewriter = (chunk: Buffer) => Buffer;

/** One client's connection, and the one to the server that stands for it. */
export class Wire {
  private losesReply = false;
  /** Bytes that are kept back, each with the socket that they are for. No bytes stand for the end. */
  private backlog?: [Socket, Buffer | undefined][];

  constructor(
    private readonly client: Socket,
    private readonly server: Socket,
    rewrite: Rewriter,
    onRequest: (chunk: Buffer) => void,
  ) {
    client.on('data', (chunk: Buffer) => {
      onRequest(chunk);
      this.pass(server, chunk);
    });
    server.on('data', (chunk: Buffer) => (this.losesReply ? this.cut() : this.pass(client, rewrite(chunk))));
    for (const [from, to] of [
      [client, server],
      [server, client],
    ] as const) {
      from.on('end', () => this.pass(to)).on('close', () => this.pass(to));
      from.on('error', () => from.destroy());
    }
  }

  cut(): void {
    this.client.destroy();
    this.server.destroy();
  }

  /** One side sees the end of its input, and can still write. */
  halfClose(side: 'client' | 'server'): void {
    this[side].end();
  }

  /** The server gets the request, and the connection breaks as it begins to answer. */
  loseReply(): void {
    this.losesReply = true;
  }

  /** The client gives up, while what it has sent is still on its way. */
  dropClient(): void {
    this.client.destroy();
  }

  stall(): void {
    this.backlog ??= [];
  }

  resume(): void {
    const { backlog = [] } = this;
    this.backlog = undefined;
    for (const [to, chunk] of backlog) this.pass(to, chunk);
  }

  private pass(to: Socket, chunk?: Buffer): void {
    if (this.backlog) this.backlog.push([to, chunk]);
    else if (!chunk) to.end();
    else if (to.writable) to.write(chunk);
  }
}

interface Trap {
  matches(request: Buffer): boolean;
  spring(wire: Wire): void;
}

/** Stands between viewgate and some servers on loopback, with a port for each. */
export class FaultProxy {
  readonly wires = new Set<Wire>();
  /** The proxy's port for each server's. */
  readonly ports = new Map<number, number>();
  private readonly traps = new Set<Trap>();
  private readonly closing = new AbortController();

  static async open(
    ports: readonly number[],
    newRewriter: (proxy: FaultProxy) => Rewriter = () => (chunk) => chunk,
  ): Promise<FaultProxy> {
    const proxy = new FaultProxy();
    for (const port of ports) {
      const options = { allowHalfOpen: true, noDelay: true };
      const listener = createServer(options, (client) => {
        const server = connect({ ...options, host: '127.0.0.1', port });
        const wire: Wire = new Wire(client, server, newRewriter(proxy), (chunk) => proxy.inspect(wire, chunk));
        proxy.wires.add(wire);
        client.on('close', () => proxy.wires.delete(wire));
      }).listen({ host: '127.0.0.1', port: 0, signal: proxy.closing.signal });
      await once(listener, 'listening');
      proxy.ports.set(port, (listener.address() as AddressInfo).port);
    }
    return proxy;
  }

  get addresses(): string[] {
    return Array.from(this.ports.values(), (port) => `127.0.0.1:${port}`);
  }

  /** Calls `act` just before the next request that matches is passed on. Undefined if the signal comes first. */
  intercept(matches: Trap['matches'], signal: AbortSignal, act?: Trap['spring']): Promise<Wire | undefined> {
    return new Promise((resolve) => {
      const finish = (wire?: Wire): void => {
        if (!this.traps.delete(trap)) return;
        if (wire) act?.(wire);
        resolve(wire);
      };
      const trap = { matches, spring: finish };
      this.traps.add(trap);
      if (signal.aborted) finish();
      signal.addEventListener('abort', () => finish());
    });
  }

  close(): void {
    this.closing.abort();
    for (const wire of this.wires) wire.cut();
  }

  private inspect(wire: Wire, chunk: Buffer): void {
    [...this.traps].find((trap) => trap.matches(chunk))?.spring(wire);
  }
}

/** Brokers tell a client where the others are, so their answers must name the proxy's ports instead. */
export function brokerAddressRewriter({ ports }: FaultProxy): Rewriter {
  const host = Buffer.from('127.0.0.1\0\0');
  let pending = Buffer.alloc(0);
  return (chunk) => {
    pending = Buffer.concat([pending, chunk]);
    let whole = 0;
    while (pending.length >= whole + 4 && pending.length >= whole + 4 + pending.readUInt32BE(whole))
      whole += 4 + pending.readUInt32BE(whole);
    const frames = pending.subarray(0, whole);
    pending = pending.subarray(whole);
    for (let at = frames.indexOf(host); at >= 0; at = frames.indexOf(host, at + 1)) {
      const port = ports.get(frames.readUInt16BE(at + host.length));
      if (port) frames.writeUInt16BE(port, at + host.length);
    }
    return frames;
  };
}
