import type { IncomingHttpHeaders } from 'node:http';
import { type HttpConfig, UsageError } from '@viewgate/core';
import { isLoopback, namesLoopback, Tokens } from '@viewgate/ingest';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { ErrorBody } from './admin/api.ts';

export function requireTokensOffLoopback(http: HttpConfig): void {
  if (!http.console || http.tokens || isLoopback(http.host)) return;
  throw new UsageError(
    `http.host is ${http.host}, so anyone who can reach it could read letters and discard them.\n` +
      'Set "http: { tokens: [...] }", or turn the console and the admin API off with "http: { console: false }".',
  );
}

/** Who counts as an operator. */
export class Guard {
  private readonly tokens: Tokens | undefined;

  constructor(private readonly http: HttpConfig) {
    this.tokens = http.tokens && new Tokens(http.tokens);
  }

  refusalOf(headers: IncomingHttpHeaders): ErrorBody | undefined {
    // A token travels in a header that no other site's page can add, so it settles the question by itself.
    if (this.tokens) {
      if (this.tokens.admit(headers.authorization)) return undefined;
      return { code: 'unauthorized', message: 'Send one of http.tokens as "Authorization: Bearer <token>".' };
    }
    if (!isLoopback(this.http.host) || !namesLoopback(headers.host)) {
      return {
        code: 'forbidden',
        message: 'With no http.tokens, this is served on loopback only, as localhost or 127.0.0.1.',
        fix: 'Set http.tokens, or for /metrics alone http.open_metrics.',
      };
    }
    return isFromAnotherSite(headers) ? { code: 'forbidden', message: "Another site's page may not ask." } : undefined;
  }

  /** An `onRequest` hook, so that a stranger's body is never read. */
  readonly hook = async (request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply | undefined> => {
    const refusal = this.refusalOf(request.headers);
    if (!refusal) return undefined;
    if (refusal.code === 'forbidden') return reply.code(403).send(refusal);
    return reply.code(401).header('www-authenticate', 'Bearer').send(refusal);
  };
}

/** Another port of this machine is another site too. An image or a script is fetched with no Origin. */
function isFromAnotherSite({ origin, host, 'sec-fetch-site': site }: IncomingHttpHeaders): boolean {
  if (site === 'cross-site' || site === 'same-site') return true;
  return origin !== undefined && origin.toLowerCase() !== `http://${host?.toLowerCase()}`;
}
