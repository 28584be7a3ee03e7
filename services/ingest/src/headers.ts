import type { IncomingHttpHeaders } from 'node:http';
import { IDEMPOTENCY_HEADER } from '@viewgate/columns';
import type { RecordHeader, StreamConfig } from '@viewgate/core';
import { Refusal } from './refusal.ts';

const JSON_MARK: RecordHeader = { key: Buffer.from('content-type'), value: Buffer.from('application/json') };
const IDEMPOTENCY_NAME = Buffer.from(IDEMPOTENCY_HEADER);
const LONGEST_IDEMPOTENCY_KEY = 256;
/** Secrets, which would end up in the topic and in letters, and a header that only ingest may set. */
const NEVER_COPIED = new Set(['authorization', 'proxy-authorization', 'cookie', IDEMPOTENCY_HEADER]);

/** What one request's headers mean for its records. */
export interface RequestMarks {
  /** On every record. */
  readonly shared: readonly RecordHeader[];
  /** What `dedupe` knows a repeat of the request by. */
  readonly identity: Buffer | undefined;
  headersOf(index: number): readonly RecordHeader[];
}

/** Copies to the records those request headers that the stream reads, and no others. */
export class HeaderMapper {
  /** Those that routes and columns read. */
  private readonly names: readonly string[];

  constructor(private readonly stream: StreamConfig) {
    const readers = [...stream.routes.map(({ when }) => when), ...Object.values(stream.columns)];
    this.names = [...new Set(readers.flatMap(({ header }) => header ?? []))];
  }

  marksOf(headers: IncomingHttpHeaders, events: number): RequestMarks {
    const { format, dedupe } = this.stream;
    const shared: RecordHeader[] = [];
    for (const name of this.names) {
      const value = bytesOf(headers, name);
      if (value) shared.push({ key: Buffer.from(name), value });
    }
    if (format !== 'json') shared.push(JSON_MARK);

    const eventId = dedupe?.header === undefined ? undefined : bytesOf(headers, dedupe.header);
    if (dedupe?.header !== undefined && eventId) {
      const isCopied = this.names.includes(dedupe.header);
      if (events === 1) {
        if (!isCopied) shared.push({ key: Buffer.from(dedupe.header), value: eventId });
        return { shared, identity: eventId, headersOf: () => shared };
      }
      // On each of several events it would make all but the first a duplicate, so it stands for the request instead.
      if (isCopied) {
        throw new Refusal('bad-request', `The header ${dedupe.header} names one event, and the body has ${events}.`);
      }
    }

    const identity = dedupe && (eventId ?? bytesOf(headers, 'idempotency-key'));
    if (!identity) return { shared, identity, headersOf: () => shared };
    if (identity.length > LONGEST_IDEMPOTENCY_KEY) {
      throw new Refusal('bad-request', `An idempotency key has at most ${LONGEST_IDEMPOTENCY_KEY} characters.`);
    }
    const prefix = `${identity.toString('latin1')}:`;
    const headersOf = (index: number): RecordHeader[] => [
      ...shared,
      { key: IDEMPOTENCY_NAME, value: Buffer.from(prefix + index, 'latin1') },
    ];
    return { shared, identity, headersOf };
  }
}

/** Node gives a header's bytes as Latin-1. */
function bytesOf(headers: IncomingHttpHeaders, name: string): Buffer | undefined {
  const lower = name.toLowerCase();
  const value = NEVER_COPIED.has(lower) ? undefined : headers[lower];
  return typeof value === 'string' && value !== '' ? Buffer.from(value, 'latin1') : undefined;
}
