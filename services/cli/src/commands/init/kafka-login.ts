import type { Draft } from './draft.ts';

export interface KafkaLogin {
  readonly protocol?: string;
  readonly mechanism?: string;
  readonly username?: string;
  readonly password?: string;
}

/** From the settings that librdkafka and the Java client have in common. */
export function convertKafkaLogin(
  draft: Draft,
  { protocol = '', mechanism = 'GSSAPI', username, password }: KafkaLogin,
): void {
  if (/ssl$/i.test(protocol)) draft.kafka.tls = true;
  if (!/^sasl/i.test(protocol)) return;
  draft.kafka.tls ??= false;
  if (/^aws_msk_iam$/i.test(mechanism)) draft.kafka.sasl = { mechanism: 'aws-msk-iam' };
  else if (/^(plain|scram-sha-(256|512))$/i.test(mechanism)) {
    draft.kafka.sasl = {
      mechanism: mechanism.toLowerCase(),
      username: username ?? draft.secret('KAFKA_USERNAME'),
      password: draft.secret('KAFKA_PASSWORD', password),
    };
  } else draft.note('unconverted', `SASL ${mechanism}`, 'see docs/security.md for the ways to sign in');
}
