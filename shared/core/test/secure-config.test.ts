import { createPrivateKey } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeCertificates } from '@viewgate/stack';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { parseConfig } from '../src/index.ts';

const { ca, client, server } = await makeCertificates();
const REST = 'clickhouse: { url: "http://h:1" }\nstreams: { a: { topic: a, table: a } }\n';
const parse = (source: string, file = 'v.yaml') => parseConfig(source + REST, file, {});
const kafka = (section: object) => parse(stringify({ kafka: { brokers: 'k:1', ...section } })).kafka;
const sasl = { mechanism: 'SCRAM-SHA-512', username: 'me', password: 'hunter2' };
const locked = createPrivateKey(client.key)
  .export({ type: 'pkcs8', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'hunter2' })
  .toString();

test.each<[object, boolean]>([
  [{}, false],
  [{ tls: true }, true],
  [{ tls: 'true' }, true],
  [{ tls: {} }, true],
  [{ tls: false }, false],
  [{ sasl }, true],
  [{ sasl, tls: false }, false],
  [{ brokers: 'SASL_SSL://k:1' }, true],
  [{ brokers: 'SASL_PLAINTEXT://k:1', sasl }, false],
])('%j uses verified TLS: %s', (section, isOn) => {
  const { brokers, tls } = kafka(section);
  expect([brokers, tls]).toEqual([['k:1'], isOn ? { rejectUnauthorized: true } : undefined]);
  // Even as undefined it would keep the broker's name from being sent, by which cloud services route.
  expect(tls ?? {}).not.toHaveProperty('servername');
});

test('takes PEM on one line, an encrypted key, and the region from the name of an MSK broker', () => {
  const tls = { ca: ca.replaceAll('\n', '\\n'), cert: client.cert, key: locked, key_password: 'hunter2' };
  expect(kafka({ tls }).tls).toMatchObject({ ca, passphrase: 'hunter2' });
  const brokers = 'b-1.main.abc.c2.kafka.eu-west-1.amazonaws.com:9098';
  expect(kafka({ brokers, sasl: { mechanism: 'AWS_MSK_IAM' } }).sasl).toMatchObject({ region: 'eu-west-1' });
});

test('finds files beside the config', () => {
  const directory = mkdtempSync(join(tmpdir(), 'viewgate-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'ca.pem'), ca);
  const source = stringify({
    kafka: { brokers: 'k:1', tls: { ca: 'ca.pem' }, sasl: { mechanism: 'oauthbearer', token_file: 'token' } },
    schema_registry: { url: 'https://r', tls: { ca: './ca.pem' } },
  });
  expect(parse(source, join(directory, 'v.yaml'))).toMatchObject({
    kafka: { tls: { ca }, sasl: { token_file: join(directory, 'token') } },
    schema_registry: { tls: { ca } },
  });
});

test.each<[object, RegExp]>([
  [{ tls: { cert: client.cert } }, /kafka.tls: needs both/],
  [{ tls: { cert: client.cert, key: server.key } }, /"key" is not the key of "cert"/],
  [{ tls: { cert: client.cert, key: locked } }, /"key_password" does not open it/],
  [{ tls: { cert: client.cert, key: 'hunter2hunter2==' } }, /kafka.tls.key: is neither PEM text nor a file/],
  [{ tls: { ca: client.key } }, /kafka.tls.ca: holds no certificate/],
  [{ tls: { ca: import.meta.filename } }, /kafka.tls.ca: holds no certificate.*JKS/],
  [{ tls: { verfy: false } }, /did you mean "verify"/],
  [{ sasl: { ...sasl, password: '' } }, /kafka.sasl.password: is required/],
  [{ sasl: { ...sasl, mechanism: 'scram-sha512' } }, /did you mean "scram-sha-512"/],
  [{ sasl: { ...sasl, region: 'x' } }, /kafka.sasl.region: has no use with scram-sha-512/],
  [{ sasl: { mechanism: 'oauthbearer' } }, /token_url: is required.*unless there is a "token_file"/],
  [{ sasl: { mechanism: 'aws-msk-iam' } }, /kafka.sasl.region: is required/],
  [{ brokers: 'me:hunter2@k:1' }, /expected host:port/],
])('refuses section %# with its reason, and no secret', (section, reason) => {
  expect(() => kafka(section)).toThrow(reason);
  expect(() => kafka(section)).not.toThrow(/hunter2|BEGIN/);
});
