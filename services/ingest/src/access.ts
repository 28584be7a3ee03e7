import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { type Config, ingestTopicOf, type StreamConfig, UsageError } from '@viewgate/core';
import { Refusal } from './refusal.ts';

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i;
const BEARER = /^Bearer +(\S+)$/i;

export function requireTokensOffLoopback({ http, streams }: Config): void {
  const open = streams.filter((stream) => ingestTopicOf(stream) !== undefined && !stream.ingest.tokens);
  if (LOOPBACK.test(http.host) || open.length === 0) return;
  throw new UsageError(
    `http.host is ${http.host}, so anyone who can reach it could post events to: ${open.map(({ name }) => name).join(', ')}.\n` +
      'Give each of these streams "ingest: { tokens: [...] }" or "ingest: false", or run with --only consume.',
  );
}

/** Who may post to one stream. */
export class Access {
  private readonly digests: readonly Buffer[] | undefined;
  private readonly origins: ReadonlySet<string>;

  constructor({ tokens, origins }: StreamConfig['ingest']) {
    this.digests = tokens?.map(digestOf);
    this.origins = new Set(origins);
  }

  allowsOrigin(origin: string): boolean {
    return this.origins.has(origin) || this.origins.has('*');
  }

  require({ origin, host = '', authorization = '' }: IncomingHttpHeaders): void {
    // A page can send a form or text/plain with no preflight, so CORS alone would only hide the answer from it.
    if (origin !== undefined && !this.allowsOrigin(origin)) {
      throw new Refusal('forbidden', "This origin is not among the stream's ingest.origins.");
    }
    if (this.digests === undefined) {
      // Any other name means a proxy, or a site whose name was made to resolve to this machine.
      if (LOOPBACK.test(host.replace(/:\d+$/, ''))) return;
      throw new Refusal('forbidden', 'A stream with no ingest.tokens is served as localhost or 127.0.0.1 only.');
    }
    const given = digestOf(BEARER.exec(authorization)?.[1] ?? '');
    if (this.digests.filter((digest) => timingSafeEqual(digest, given)).length > 0) return;
    throw new Refusal('unauthorized', 'Send one of the stream\'s tokens as "Authorization: Bearer <token>".');
  }
}

/** Digests are all of one length, so a comparison tells nothing of a token's. */
function digestOf(token: string): Buffer {
  return hash('sha256', token, 'buffer');
}
