import { hash, timingSafeEqual } from 'node:crypto';

const LOOPBACK = /^(?:(?:[\w-]+\.)*localhost\.?|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i;
const BEARER = /^Bearer +(\S+)$/i;

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/** Any other name in a Host header means a proxy, or a site whose name was made to resolve to this machine. */
export function namesLoopback(hostHeader = ''): boolean {
  return isLoopback(hostHeader.replace(/:\d+$/, ''));
}

export class Tokens {
  private readonly digests: readonly Buffer[];

  constructor(tokens: readonly string[]) {
    this.digests = tokens.map(digestOf);
  }

  /** Takes the same time whichever token is given, and however much of it is right. */
  admit(authorization = ''): boolean {
    const given = digestOf(BEARER.exec(authorization)?.[1] ?? '');
    return this.digests.filter((digest) => timingSafeEqual(digest, given)).length > 0;
  }
}

/** Digests are all of one length, so a comparison tells nothing of a token's. */
function digestOf(token: string): Buffer {
  return hash('sha256', token, 'buffer');
}
