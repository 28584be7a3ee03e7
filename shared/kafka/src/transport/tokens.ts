import { readFile } from 'node:fs/promises';
import {
  basicAuthorization,
  type Logger,
  messageOf,
  requestJson,
  type SaslConfig,
  type TokenEndpoint,
  tlsTroubleOf,
} from '@viewgate/core';
import { faultWithFix, kafkaFault } from '../faults.ts';

interface Token {
  readonly value: string;
  readonly lifeMs: number;
}

/** Within the time that a connection may take, so that the right server is blamed. */
const ENDPOINT_TIMEOUT_MS = 5_000;
/** For an endpoint that does not say. */
const DEFAULT_LIFE_S = 60;
/** Below the share of a session after which a link is replaced, so that its successor gets a new token. */
const RENEW_AFTER = 0.5;

/** Gives a token for each new connection. */
export function tokenSource(
  sasl: SaslConfig & { mechanism: 'oauthbearer' | 'aws-msk-iam' },
  log?: Logger,
): () => Promise<string> {
  if (sasl.mechanism === 'aws-msk-iam') return renewing(() => signForMsk(sasl.region ?? ''), log);
  return 'token_file' in sasl ? () => readToken(sasl.token_file) : renewing(() => requestToken(sasl), log);
}

/** Keeps a token for a part of its life, and for the rest of it while no other is to be had. */
function renewing(obtain: () => Promise<Token>, log?: Logger): () => Promise<string> {
  let held: (Token & { readonly since: number }) | undefined;
  let renewal: Promise<string> | undefined;
  const heldWithin = (share: number): string | undefined =>
    held && Date.now() - held.since < held.lifeMs * share ? held.value : undefined;
  const renew = async (): Promise<string> => {
    const since = Date.now();
    try {
      held = { ...(await obtain()), since };
      return held.value;
    } catch (error) {
      const old = heldWithin(1);
      if (old === undefined) throw error;
      log?.warn(`going on with the old token for Kafka: ${messageOf(error)}`);
      return old;
    }
  };
  return async () => {
    const fresh = heldWithin(RENEW_AFTER);
    if (fresh !== undefined) return fresh;
    renewal ??= renew().finally(() => {
      renewal = undefined;
    });
    return renewal;
  };
}

async function readToken(file: string): Promise<string> {
  const fix = 'Keep a current token, and nothing else, in the file that kafka.sasl.token_file names.';
  // The name is not repeated, in case it is the token itself.
  const content = await readFile(file, 'utf8').catch(({ code }: NodeJS.ErrnoException) => {
    throw faultWithFix('token-refused', `The token file for Kafka cannot be read (${code})`, fix);
  });
  if (/^\S+$/.test(content.trim())) return content.trim();
  throw faultWithFix('token-refused', 'The token file for Kafka holds no token', fix);
}

/** OAuth's client credentials grant. */
async function requestToken({
  token_url,
  client_id,
  client_secret,
  scope,
  audience,
  tls,
}: TokenEndpoint): Promise<Token> {
  const { origin, pathname, search } = new URL(token_url);
  const name = `The token endpoint ${origin}${pathname}`;
  const form = new URLSearchParams({
    grant_type: 'client_credentials',
    ...(scope && { scope: scope.join(' ') }),
    ...(audience && { audience }),
  });
  const headers = {
    authorization: basicAuthorization(encodeURIComponent(client_id), encodeURIComponent(client_secret)),
  };
  const request = { form, headers, tls, timeoutMs: ENDPOINT_TIMEOUT_MS };
  const { status, body } = await requestJson(origin + pathname + search, request).catch((error: unknown) => {
    const trouble = tlsTroubleOf(error, 'kafka.sasl.tls');
    if (trouble) throw faultWithFix('token-refused', `${name}: ${trouble.cause}`, trouble.fix);
    throw kafkaFault('token-unavailable', `${name} is unavailable: ${messageOf(error)}`);
  });
  const { access_token, expires_in, error } = (body ?? {}) as Record<string, unknown>;
  if (status === 200 && typeof access_token === 'string') {
    return { value: access_token, lifeMs: (Number(expires_in) || DEFAULT_LIFE_S) * 1000 };
  }
  // Only the standard's error code is shown: a description may repeat what was sent.
  const reason = /^(invalid|unauthorized|unsupported|access)_[a-z_]+$/.test(String(error)) ? error : 'no token';
  const mayPass = status >= 500 || status === 408 || status === 429;
  throw kafkaFault(mayPass ? 'token-unavailable' : 'token-refused', `${name} answered ${status} with ${reason}`);
}

async function signForMsk(region: string): Promise<Token> {
  // Bundled, a CommonJS package has only its default export.
  const { generateAuthToken } = (await import('aws-msk-iam-sasl-signer-js')).default;
  const { token, expiryTime } = await generateAuthToken({ region }).catch((error: unknown) => {
    const fix = 'Give this process AWS credentials: by its role, AWS_PROFILE, or AWS_ACCESS_KEY_ID and its secret.';
    throw faultWithFix('token-refused', `Cannot sign in to MSK: ${messageOf(error)}`, fix);
  });
  return { value: token, lifeMs: expiryTime - Date.now() };
}
