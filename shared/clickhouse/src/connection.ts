import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { type ClickHouseClient, ClickHouseError } from '@clickhouse/client';
import type { EncodedRows, ServerConfig } from '@viewgate/core';
import { clientFor, unreachable } from './client.ts';
import { ServerError } from './errors.ts';
import { quoteName } from './sql.ts';

export type Settings = Readonly<Record<string, string | number>>;

interface Scope {
  readonly settings: Settings;
  readonly session?: string;
  readonly signal?: AbortSignal;
}

interface Link {
  readonly client: ClickHouseClient;
  readonly config: ServerConfig;
  onTrouble?(): void;
}

/** One server. Throws only `Fault`s. The copies that `with` and `session` make share its sockets. */
export class ClickHouse {
  private constructor(
    private readonly link: Link,
    private readonly scope: Scope,
  ) {}

  /** `onTrouble` hears of each passing fault that another replica might not have. */
  static connect(config: ServerConfig, onTrouble?: () => void): ClickHouse {
    // Otherwise an error could follow a status of 200.
    const settings = { http_wait_end_of_query: 1 };
    return new ClickHouse({ client: clientFor(config), config, onTrouble }, { settings });
  }

  /** With no credentials. */
  get url(): string {
    return this.link.config.url;
  }

  with(settings: Settings, signal: AbortSignal | undefined = this.scope.signal): ClickHouse {
    return new ClickHouse(this.link, {
      ...this.scope,
      signal,
      settings: { ...this.scope.settings, ...settings },
    });
  }

  /** A home for temporary tables, which takes one query at a time. End it with `endSession`. */
  session(): ClickHouse {
    return new ClickHouse(this.link, { ...this.scope, session: randomUUID() });
  }

  /** A failure is harmless, because the server ends an unused session by itself. */
  async endSession(): Promise<void> {
    await this.with({ close_session: 1 }, AbortSignal.timeout(2_000))
      .command('SELECT 1')
      .catch(() => undefined);
  }

  /** 64-bit integers come as numbers: select `toString` of one that may pass 2^53. */
  rows<Row>(query: string, parameters?: Record<string, unknown>): Promise<Row[]> {
    return this.guard(async () => {
      const request = this.with({ output_format_json_quote_64bit_integers: 0 }).request(query);
      const result = await this.link.client.query({ ...request, query_params: parameters, format: 'JSONEachRow' });
      return result.json<Row>();
    });
  }

  /** Streams a result whose every row takes `rowBytes` in RowBinary, as runs of whole rows. */
  async *fixedRows(query: string, rowBytes: number): AsyncGenerator<DataView> {
    const { stream } = await this.guard(() => this.link.client.exec(this.request(`${query} FORMAT RowBinary`)));
    const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
    let rest: Buffer = Buffer.alloc(0);
    for (let next = await this.guard(() => chunks.next()); !next.done; next = await this.guard(() => chunks.next())) {
      const bytes = Buffer.concat([rest, next.value]);
      const whole = bytes.length - (bytes.length % rowBytes);
      yield new DataView(bytes.buffer, bytes.byteOffset, whole);
      rest = bytes.subarray(whole);
    }
  }

  async command(query: string, parameters?: Record<string, unknown>): Promise<void> {
    await this.guard(() => this.link.client.command({ ...this.request(query), query_params: parameters }));
  }

  /** `table` is SQL, already quoted. */
  insert(table: string, rows: EncodedRows): Promise<void> {
    const query = `INSERT INTO ${table} (${rows.columns.map(quoteName).join(', ')}) FORMAT ${rows.format}`;
    return this.guard(async () => {
      const values = Readable.from(rows.body, { objectMode: false });
      const { stream } = await this.link.client.exec({ ...this.with(rows.settings ?? {}).request(query), values });
      await finished(stream.resume());
    });
  }

  close(): Promise<void> {
    return this.link.client.close();
  }

  private request(query: string): Parameters<ClickHouseClient['command']>[0] {
    const { session, signal } = this.scope;
    const { query_id, ...settings } = this.scope.settings;
    return {
      query,
      query_id: query_id?.toString(),
      clickhouse_settings: settings,
      session_id: session,
      abort_signal: signal,
    };
  }

  private async guard<T>(work: () => Promise<T>): Promise<T> {
    try {
      // The client only hears an abort that comes after the request has begun.
      this.scope.signal?.throwIfAborted();
      return await work();
    } catch (error) {
      const fault =
        error instanceof ClickHouseError
          ? new ServerError(Number(error.code), error.type ?? '', error.message)
          : unreachable(this.link.config, error);
      // A locked session is an earlier insert that still runs here, and must be waited for.
      const isLocked = fault instanceof ServerError && fault.serverName.startsWith('SESSION_');
      if (fault.kind === 'passing' && !isLocked && !this.scope.signal?.aborted) this.link.onTrouble?.();
      throw fault;
    }
  }
}
