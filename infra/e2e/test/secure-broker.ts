import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { brokerTlsProperties, type Certificates, startKafka } from '@viewgate/stack';
import { onTestFinished } from 'vitest';

// Every secret here has "hunter2" in it, so that one search finds any leak.
export const PASSWORD = 'hunter2 ü#$/';
export const SESSION_MS = 4_000;

/** One broker with an authorizer. `limited` has no ACLs; the other users may do anything. */
export function startSecureBroker(certificates: Certificates) {
  const module = (name: string, options = '') => `org.apache.kafka.common.security.${name} required ${options};`;
  const password = PASSWORD.replace('ü', '\\u00fc');
  const plain = module('plain.PlainLoginModule', `user_admin="${password}"`);
  return startKafka({
    listeners: { TLS: 'SSL', MTLS: 'SSL', SASL: 'SASL_SSL', CLEAR: 'SASL_PLAINTEXT' },
    scramUsers: ['256', '512'].map((bits) => `SCRAM-SHA-${bits}=[name=admin,password=hunter2-scram]`),
    config: {
      ...brokerTlsProperties(certificates),
      'listener.name.mtls.ssl.client.auth': 'required',
      'listener.name.clear.sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.clear.plain.sasl.jaas.config': plain,
      'listener.name.sasl.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
      'listener.name.sasl.plain.sasl.jaas.config': plain,
      'listener.name.sasl.scram-sha-256.sasl.jaas.config': module('scram.ScramLoginModule'),
      'listener.name.sasl.scram-sha-512.sasl.jaas.config': module('scram.ScramLoginModule'),
      'listener.name.sasl.oauthbearer.sasl.jaas.config': module(
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="broker"',
      ),
      'connections.max.reauth.ms': SESSION_MS,
      'connection.failed.authentication.delay.ms': 0,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:admin;User:CN=client',
    },
  });
}

/** Unsigned, as the broker's built-in validator takes them. */
export function tokenFor(lifeMs: number, sub = 'admin'): string {
  const part = (json: object) => Buffer.from(JSON.stringify(json)).toString('base64url');
  const now = Date.now();
  return `${part({ alg: 'none' })}.${part({ sub, iat: now / 1000 - 60, exp: (now + lifeMs) / 1000 })}.`;
}

export async function serveTls(options: ServerOptions, listener: RequestListener): Promise<string> {
  const server = createServer(options, listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
