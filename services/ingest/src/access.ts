import type { IncomingHttpHeaders } from 'node:http';
import { type Config, ingestTopicOf, type StreamConfig, UsageError } from '@viewgate/core';
import { isLoopback, namesLoopback, Tokens } from './credentials.ts';
import { Refusal } from './refusal.ts';

export function requireTokensOffLoopback({ http, streams }: Config): void {
  const open = streams.filter((stream) => ingestTopicOf(stream) !== undefined && !stream.ingest.tokens);
  if (isLoopback(http.host) || open.length === 0) return;
  throw new UsageError(
    `http.host is ${http.host}, so anyone who can reach it could post events to: ${open.map(({ name }) => name).join(', ')}.\n` +
      'Give each of these streams "ingest: { tokens: [...] }" or "ingest: false", or run with --only consume.',
  );
}

/** Who may post to one stream. */
export class Access {
  private readonly tokens: Tokens | undefined;
  private readonly origins: ReadonlySet<string>;

  constructor({ tokens, origins }: StreamConfig['ingest']) {
    this.tokens = tokens && new Tokens(tokens);
    this.origins = new Set(origins);
  }

  allowsOrigin(origin: string): boolean {
    return this.origins.has(origin) || this.origins.has('*');
  }

  require({ origin, host, authorization }: IncomingHttpHeaders): void {
    // A page can send a form or text/plain with no preflight, so CORS alone would only hide the answer from it.
    if (origin !== undefined && !this.allowsOrigin(origin)) {
      throw new Refusal('forbidden', "This origin is not among the stream's ingest.origins.");
    }
    if (this.tokens === undefined) {
      if (namesLoopback(host)) return;
      throw new Refusal('forbidden', 'A stream with no ingest.tokens is served as localhost or 127.0.0.1 only.');
    }
    if (this.tokens.admit(authorization)) return;
    throw new Refusal('unauthorized', 'Send one of the stream\'s tokens as "Authorization: Bearer <token>".');
  }
}
