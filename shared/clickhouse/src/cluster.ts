import { type ClickHouseConfig, Fault, type ServerConfig, type ShardConfig } from '@viewgate/core';
import { ClickHouse } from './connection.ts';

/** A replica that is silent for this long is passed over. An insert still has all of `request_timeout`. */
const PATIENCE_MS = 10_000;

/** Servers with the same rows. One is in use until it fails, since sessions, counters and logs are a server's own. */
export class Shard {
  readonly name: string;
  readonly weight: number;
  readonly replicas: readonly ClickHouse[];
  private at = 0;

  constructor({ name, weight, urls }: ShardConfig, server: ServerConfig) {
    this.name = name;
    this.weight = weight;
    this.replicas = urls.map((url, index) => ClickHouse.connect({ ...server, url }, () => this.passOver(index)));
  }

  /** One server, and a later call may give another. */
  get current(): ClickHouse {
    return this.replicas[this.at] as ClickHouse;
  }

  /** Gives the answer of the first replica that has one, which is then the current one. `read` must only read. */
  async ask<T>(read: (replica: ClickHouse, signal?: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.replicas.length === 1) return read(this.current, signal);
    const faults: Fault[] = [];
    for (const replica of [...this.replicas.slice(this.at), ...this.replicas.slice(0, this.at)]) {
      try {
        const answer = await patiently((deadline) => read(replica, deadline), signal);
        this.at = this.replicas.indexOf(replica);
        return answer;
      } catch (error) {
        if (!isServersOwn(error) || signal?.aborted) throw error;
        faults.push(error);
      }
    }
    const [first] = faults as [Fault];
    throw new Fault(first.kind, first.code, faults.map(({ message }) => message).join('; '), first.fix);
  }

  private passOver(index: number): void {
    if (this.at === index) this.at = (index + 1) % this.replicas.length;
  }
}

/** Whether another replica may well do better. */
export function isServersOwn(error: unknown): error is Fault {
  return error instanceof Fault && (error.kind === 'passing' || error.code === 'clickhouse-tls');
}

/** `AbortSignal.any` would keep a listener on a long-lived signal for each call. */
export async function patiently<T>(work: (deadline: AbortSignal) => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const timer = setTimeout(abort, PATIENCE_MS);
  if (signal?.aborted) abort();
  signal?.addEventListener('abort', abort);
  try {
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

/** Every server of a config. Nothing connects before it is used. */
export class Cluster {
  readonly shards: readonly [Shard, ...Shard[]];

  constructor(config: ClickHouseConfig) {
    this.shards = config.shards.map((shard) => new Shard(shard, config)) as [Shard, ...Shard[]];
  }

  get servers(): ClickHouse[] {
    return this.shards.flatMap(({ replicas }) => replicas);
  }

  get isOneServer(): boolean {
    return this.servers.length === 1;
  }

  /** What letters and messages call a shard. The only one needs no name. */
  nameOf(shard: Shard): string | undefined {
    return this.shards.length > 1 ? shard.name : undefined;
  }

  async close(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.close()));
  }
}

export function onShard(shard: string | undefined, message: string): string {
  return shard === undefined ? message : `On the shard ${shard}: ${message}`;
}

/** For a `catch`: throws the error again, with the shard's name if it is a fault. */
export function blaming(shard: string | undefined): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Fault) || shard === undefined) throw error;
    throw new Fault(error.kind, error.code, onShard(shard, error.message), error.fix, { cause: error });
  };
}
