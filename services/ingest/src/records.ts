import type { IncomingHttpHeaders } from 'node:http';
import type { JsonSpan } from '@viewgate/columns';
import type { StreamConfig } from '@viewgate/core';
import { type Outgoing, partitionForKey } from '@viewgate/kafka';
import type { Lease } from './budget.ts';
import { HeaderMapper } from './headers.ts';
import { KeyReader } from './key-reader.ts';
import { valueOfBadEvent } from './split.ts';

/** What the objects for one event take beside its bytes. */
export const EVENT_OVERHEAD = 256;
/** Requests that may go anywhere stay with one partition this long, so that they share batches. */
const STICKY = { bytes: 256 * 1024, ms: 100 };
const CONSTANT_KEY = Buffer.alloc(0);

/** A request whose body has arrived. */
export interface Posted {
  /** In UTF-8. */
  readonly body: Buffer;
  readonly headers: IncomingHttpHeaders;
  readonly lease: Lease;
}

/** A request's events, each with the record that is to carry it. */
export interface Events {
  readonly body: Buffer;
  readonly spans: readonly JsonSpan[];
  readonly messages: readonly Outgoing[];
  readonly identity: Buffer | undefined;
}

/** Makes one stream's records, and picks their partitions. */
export class RecordMaker {
  private readonly headers: HeaderMapper;
  private readonly keys: KeyReader | undefined;
  private readonly dedupeKeys: KeyReader | undefined;
  /** Dedupe keys that lie inside an exploded array or an envelope cannot pick the partition of the whole event. */
  private readonly needsOnePartition: boolean;
  private turn = Math.floor(Math.random() * 2 ** 20);
  private turnBytes = 0;
  private turnEnd = 0;

  constructor(private readonly stream: StreamConfig) {
    const { ingest, dedupe, limits, explode, envelope } = stream;
    this.headers = new HeaderMapper(stream);
    this.keys = ingest.key === undefined ? undefined : new KeyReader([ingest.key], limits.nesting);
    const fields = dedupe?.partitioned_by_key ? dedupe.key : undefined;
    this.needsOnePartition = fields !== undefined && (explode ?? envelope) !== undefined;
    this.dedupeKeys = fields && new KeyReader(fields, limits.nesting);
  }

  eventsOf({ body, headers, lease }: Posted, spans: readonly JsonSpan[]): Events {
    const { shared, identity, headersOf } = this.headers.marksOf(headers, spans.length);
    const headerBytes = identity ? 2 * EVENT_OVERHEAD + identity.length + 8 * shared.length : 0;
    lease.take(spans.length * (EVENT_OVERHEAD + headerBytes) + (this.keys ? body.length : 0));
    const timestamp = Date.now();
    const messages = spans.map((span, index) => ({
      key: readKey(this.keys, body, span),
      value: span.error === undefined ? body : valueOfBadEvent(body, span),
      valuePart: span.error === undefined ? span : undefined,
      headers: headersOf(index),
      timestamp,
    }));
    return { body, spans, messages, identity };
  }

  /** By partition, each in the order of the request. */
  deal({ body, spans, messages, identity }: Events, partitions: number): Map<number, readonly Outgoing[]> {
    const requestKey = this.needsOnePartition ? CONSTANT_KEY : this.stream.dedupe?.partitioned_by_key && identity;
    const rest = requestKey ? partitionForKey(requestKey, partitions) : this.takeTurn(body.length) % partitions;
    const dedupeKeys = this.needsOnePartition ? undefined : this.dedupeKeys;
    if (!this.keys && !dedupeKeys) return new Map([[rest, messages]]);

    const shares = new Map<number, Outgoing[]>();
    for (const [index, message] of messages.entries()) {
      const key = message.key ?? readKey(dedupeKeys, body, spans[index] as JsonSpan);
      const partition = key ? partitionForKey(key, partitions) : rest;
      if (!shares.get(partition)?.push(message)) shares.set(partition, [message]);
    }
    return shares;
  }

  private takeTurn(bytes: number): number {
    const now = performance.now();
    if (this.turnBytes >= STICKY.bytes || now >= this.turnEnd) {
      this.turn++;
      this.turnBytes = 0;
      this.turnEnd = now + STICKY.ms;
    }
    this.turnBytes += bytes;
    return this.turn;
  }
}

function readKey(reader: KeyReader | undefined, body: Buffer, { start, end, error }: JsonSpan): Buffer | null {
  return reader && error === undefined ? reader.read(body, start, end) : null;
}
