import type { Logger, SaslConfig } from '@viewgate/core';
import type { KafkaConfig, Mechanism, SASLOptions } from 'kafkajs';
import { faultWithFix } from '../faults.ts';
import { tokenSource } from './tokens.ts';

const SASL_AUTHENTICATION_FAILED = 58;

/** A new object each time, because kafkajs writes to it. */
export function kafkajsSasl(sasl: SaslConfig, log?: Logger): KafkaConfig['sasl'] {
  if (sasl.mechanism === 'aws-msk-iam') {
    return bearer(tokenSource(sasl, log), {}, "Check kafka.sasl.region, and the role's kafka-cluster:Connect.");
  }
  if (sasl.mechanism !== 'oauthbearer') return { ...sasl } as SASLOptions;
  const keys = 'token_file' in sasl ? 'kafka.sasl.token_file' : 'kafka.sasl.scope and audience';
  const fix = `Check ${keys}: the broker's log says whether the token's expiry, issuer, audience or scope is wrong.`;
  return bearer(tokenSource(sasl, log), sasl.extensions ?? {}, fix);
}

/** OAUTHBEARER, by RFC 7628. kafkajs's own takes the broker's refusal of a token for success. */
function bearer(token: () => Promise<string>, extensions: Readonly<Record<string, string>>, fix: string): Mechanism {
  return {
    mechanism: 'oauthbearer',
    authenticationProvider: ({ host, port, saslAuthenticate }) => ({
      async authenticate(): Promise<void> {
        const value = await token();
        const pairs = Object.entries({ auth: `Bearer ${value}`, ...extensions });
        const message = Buffer.from(`n,,\x01${pairs.map((pair) => `${pair.join('=')}\x01`).join('')}\x01`);
        const length = Buffer.alloc(4);
        length.writeInt32BE(message.length);
        const refusal = await saslAuthenticate<string>({
          request: { encode: () => Buffer.concat([length, message]) },
          response: { decode: (raw) => raw.subarray(length.length), parse: String },
        }).catch((error: { code?: unknown; message: string }) => {
          if (error.code !== SASL_AUTHENTICATION_FAILED) throw error;
          return error.message;
        });
        if (!refusal) return;
        const reason = refusal.replaceAll(value, '…');
        throw faultWithFix('kafka-authentication', `Kafka broker ${host}:${port} refused the token: ${reason}`, fix);
      },
    }),
  };
}
