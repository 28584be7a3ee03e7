import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { schemaRegistrySchema } from '@viewgate/core';
import { makeCertificates } from '@viewgate/stack';
import { stackAddresses } from '@viewgate/stack/testing';
import { afterAll, expect, test } from 'vitest';
import { RegistryClient } from '../src/registry/client.ts';
import { register } from './registry-fixtures.ts';

// The real registry, behind a proxy that wants a client certificate and credentials.

const [{ ca, server, client }, stranger] = await Promise.all([makeCertificates(), makeCertificates()]);
const { id } = await register('AVRO', '"long"');
const proxy = createServer({ ...server, ca, requestCert: true }, async (request, response) => {
  if (![`Basic ${btoa('me:hunter2@')}`, 'Bearer hunter2'].includes(request.headers.authorization ?? '')) {
    return void response.writeHead(401).end(request.headers.authorization);
  }
  const answer = await fetch(stackAddresses().registry + request.url);
  response.writeHead(answer.status).end(await answer.text());
}).listen(0, '127.0.0.1');
await once(proxy, 'listening');
afterAll(() => void proxy.close());

const host = `127.0.0.1:${(proxy.address() as AddressInfo).port}`;
const lookUp = (config: object) =>
  new RegistryClient(schemaRegistrySchema.parse({ url: `https://${host}`, tls: { ca, ...client }, ...config })).lookUp(
    id,
  );

test.each([
  { username: 'me', password: 'hunter2@' },
  { url: `https://me:hunter2%40@${host}` },
  { token: 'hunter2' },
  { token: 'Bearer hunter2\n', tls: { ca, ...client, server_name: 'viewgate.test' } },
])('reads a schema with credentials %#', async (config) => {
  expect(await lookUp(config)).toMatchObject({ type: 'AVRO', text: '"long"' });
});

test.each<[string, object, RegExp]>([
  ['a wrong token', { token: 'hunter22' }, /registry-denied.*401.*token/],
  ['an unknown CA', { tls: client }, /registry-tls.*not trusted.*schema_registry.tls.ca/],
  ['another name', { tls: { ca, ...client, server_name: 'other.test' } }, /registry-tls.*another name.*server_name/],
  ['no client certificate', { tls: { ca } }, /schema_registry.tls.cert/],
  ["a stranger's certificate", { tls: { ca, ...stranger.client } }, /schema_registry.tls.cert/],
  ['plaintext on a TLS port', { url: `http://me:hunter2@${host}`, tls: false }, /https:.. in schema_registry.url/],
  ['TLS on a plaintext port', { url: stackAddresses().registry.replace('http', 'https') }, /does not speak TLS/],
])('names the cause of %s, and no secret', async (_, config, told) => {
  const { code, message, fix } = await lookUp(config).catch((error) => error);
  expect(`${code} ${message} ${fix}`).toMatch(told);
  expect(message + fix).not.toContain('hunter2');
});
