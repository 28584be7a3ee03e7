import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type Fault, kafkaSchema } from '@viewgate/core';
import { createKafkaClient, type KafkaClient, type KafkaOptions } from '@viewgate/kafka';
import { type Certificates, type LocalKafka, makeCertificates } from '@viewgate/stack';
import { eventually, uniqueName } from '@viewgate/stack/testing';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { tokenSource } from '../../../shared/kafka/src/transport/tokens.ts';
import { allow } from '../../../shared/kafka/test/acls.ts';
import { Scenario } from '../src/scenario.ts';
import { run } from './ingest-client.ts';
import { PASSWORD, SESSION_MS, serveTls, startSecureBroker, tokenFor } from './secure-broker.ts';

let kafka: LocalKafka;
let ours: Certificates;
let theirs: Certificates;

beforeAll(async () => {
  [ours, theirs] = await Promise.all([makeCertificates(), makeCertificates()]);
  kafka = await startSecureBroker(ours);
}, 120_000);
afterAll(() => kafka?.stop());

const plain = { mechanism: 'PLAIN', username: 'admin', password: PASSWORD };
const scram = (bits: number) => ({ mechanism: `SCRAM-SHA-${bits}`, username: 'admin', password: 'hunter2-scram' });
const on = (listener: string, more: object = {}) => ({
  brokers: kafka.listeners[listener] ?? kafka.brokers,
  tls: { ca: ours.ca },
  ...more,
});
const message = (value: string) => ({ key: null, value: Buffer.from(value), headers: [], timestamp: Date.now() });

/** From the `kafka` section as a user writes it. The test fails if the client's debug log shows a secret. */
function connect(section: object, options: Partial<KafkaOptions> = {}): KafkaClient {
  const logged: string[] = [];
  const log = pino({ level: 'debug' }, { write: (line) => logged.push(line) });
  const client = createKafkaClient({ ...kafkaSchema.parse(section), log, retryMs: 0, ...options });
  onTestFinished(async () => {
    await client.close();
    expect(logged.join()).toContain('Connecting');
    expect(logged.join()).not.toMatch(SECRET);
  });
  return client;
}

/** A password, a token's start, or a key. */
const SECRET = /hunter2|eyJhbGci|PRIVATE KEY/;

async function faultOf(section: object): Promise<string> {
  const { kind, code, message, fix }: Fault = await connect(section)
    .listTopics()
    .then(
      () => expect.unreachable(),
      (error) => error,
    );
  const told = `${kind} ${code}: ${message} ${fix}`;
  expect(told).not.toMatch(SECRET);
  return told;
}

async function tokenEndpoint(lifeMs: number, user = 'admin') {
  const endpoint = { status: 200, forms: [] as string[], sasl: {} };
  const url = await serveTls(ours.server, async (request, response) => {
    endpoint.forms.push(await text(request));
    const login = atob(request.headers.authorization!.slice('Basic '.length));
    const refusal = { error: 'invalid_client', error_description: `${login} is unknown` };
    if (login !== 'gate:hunter2%2B') response.writeHead(401).end(JSON.stringify(refusal));
    else if (endpoint.status !== 200) response.writeHead(endpoint.status).end();
    else response.end(JSON.stringify({ access_token: tokenFor(lifeMs, user), expires_in: lifeMs / 1000 }));
  });
  const client = { client_id: 'gate', client_secret: 'hunter2+', scope: ['read', 'write'] };
  endpoint.sasl = { mechanism: 'OAUTHBEARER', token_url: `${url}/token`, tls: { ca: ours.ca }, ...client };
  return endpoint;
}

test.for<[string, () => object]>([
  ['TLS', () => on('TLS')],
  ['TLS under another name', () => on('TLS', { tls: { ca: ours.ca, server_name: 'viewgate.test' } })],
  ['TLS with no verifying', () => on('TLS', { tls: { verify: false } })],
  ['mutual TLS', () => on('MTLS', { tls: { ca: ours.ca, ...ours.client } })],
  ['PLAIN', () => on('SASL', { sasl: plain })],
  ['PLAIN with no TLS', () => on('CLEAR', { sasl: plain, tls: false })],
  ['SCRAM-SHA-256', () => on('SASL', { sasl: scram(256) })],
  ['SCRAM-SHA-512', () => on('SASL', { sasl: scram(512) })],
])('writes and reads over %s', async ([, section]) => {
  const client = connect(section(), { retryMs: 10_000 });
  const at = { topic: 'shared', partition: 0 };
  await client.createTopic(at.topic);
  const nextOffset = await client.producer().send(at, [message('a')]);
  const fetched = await client.fetcher().fetch([{ ...at, offset: nextOffset - 1 }], { maxWaitMs: 900, maxBytes: 999 });
  expect(fetched).toMatchObject([{ kind: 'records', nextOffset }]);
});

test.for<[string, () => object, RegExp]>([
  [
    'a wrong password',
    () => on('SASL', { sasl: { ...plain, password: 'hunter2' } }),
    /setup kafka-authentication.*Invalid username or password.*kafka.sasl.password/,
  ],
  [
    'a wrong SCRAM password',
    () => on('SASL', { sasl: { ...scram(512), password: 'hunter2' } }),
    /setup kafka-authentication.*invalid credentials.*kafka.sasl.password/,
  ],
  [
    'a mechanism not offered',
    () => on('CLEAR', { sasl: scram(256), tls: false }),
    /setup kafka-mechanism.*does not offer.*kafka.sasl.mechanism/,
  ],
  [
    'SASL where there is none',
    () => on('TLS', { sasl: plain }),
    /setup kafka-mechanism.*does not expect SASL.*leave out kafka.sasl/,
  ],
  ['no SASL where it is wanted', () => on('SASL'), /wants SASL.*set kafka.sasl/],
  ['an untrusted certificate', () => on('TLS', { tls: true }), /setup kafka-tls.*not trusted.*kafka.tls.ca/],
  [
    'another name',
    () => on('TLS', { tls: { ca: ours.ca, server_name: 'other.test' } }),
    /setup kafka-tls.*another name.*kafka.tls.server_name/,
  ],
  ['no client certificate', () => on('MTLS'), /client certificate.*kafka.tls.cert/],
  [
    'an untrusted client certificate',
    () => on('MTLS', { tls: { ca: ours.ca, ...theirs.client } }),
    /client certificate.*kafka.tls.cert/,
  ],
  ['plaintext on a TLS port', () => on('TLS', { tls: false }), /setup kafka-tls.*wants TLS.*kafka.tls to true/],
  ['TLS on a plaintext port', () => on('CLIENT'), /listener without TLS.*kafka.tls to false/],
  [
    'SASL with no word on TLS, on a plaintext port',
    () => ({ brokers: kafka.listeners.CLEAR, sasl: plain }),
    /kafka.tls to false/,
  ],
])('names the cause and the key for %s', async ([, section, told]) => {
  expect(await faultOf(section())).toMatch(told);
});

describe('a token', () => {
  test('that is refused, or not to be had, names the cause', async () => {
    const endpoint = await tokenEndpoint(-5_000);
    const using = (more: object) => faultOf(on('SASL', { sasl: { ...endpoint.sasl, ...more } }));
    expect(await using({})).toMatch(/setup kafka-authentication.*refused the token.*invalid_token/);
    expect(endpoint.forms).toEqual(['grant_type=client_credentials&scope=read+write']);
    expect(await using({ client_secret: 'hunter2' })).toMatch(
      /setup token-refused.*401 with invalid_client.*client_secret/,
    );
    expect(await using({ tls: true })).toMatch(/setup token-refused.*not trusted.*kafka.sasl.tls.ca/);
    endpoint.status = 503;
    expect(await using({})).toMatch(/passing token-unavailable.*503/);
    const mistaken = { mechanism: 'oauthbearer', token_file: tokenFor(1) };
    expect(await faultOf(on('SASL', { sasl: mistaken }))).toMatch(/cannot be read.*kafka.sasl.token_file/);
  });

  test('is shared by connections, and outlasts an outage of its endpoint', async () => {
    const endpoint = await tokenEndpoint(3_600_000);
    const client = connect(on('SASL', { sasl: endpoint.sasl }), { produceRetryMs: 0 });
    await client.createTopic('shared');
    const send = () => client.producer().send({ topic: 'shared', partition: 0 }, [message('a')]);
    await Promise.all([send(), send()]);
    expect(endpoint.forms).toHaveLength(1);
    endpoint.status = 503;
    vi.setSystemTime(Date.now() + 3_000_000);
    onTestFinished(() => void vi.useRealTimers());
    await send();
    expect(endpoint.forms.length).toBeGreaterThan(1);
    vi.setSystemTime(Date.now() + 1_000_000);
    await expect(send()).rejects.toMatchObject({ code: 'token-unavailable' });
  });

  test('for MSK is signed by the AWS credentials, and reaches the broker', async (context) => {
    const environment = { ACCESS_KEY_ID: 'AKIDEXAMPLE', SECRET_ACCESS_KEY: 'hunter2', EC2_METADATA_DISABLED: 'true' };
    for (const name of Object.keys(process.env).filter((name) => name.startsWith('AWS_'))) vi.stubEnv(name, undefined);
    for (const [name, value] of Object.entries(environment)) vi.stubEnv(`AWS_${name}`, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const sasl = { mechanism: 'aws-msk-iam', region: 'eu-west-1' } as const;
    expect(Buffer.from(await tokenSource(sasl)(), 'base64url').toString()).toMatch(
      /^https:..kafka.eu-west-1.amazonaws.com.\?Action=kafka-cluster%3AConnect.*Credential=AKIDEXAMPLE.*Signature=/,
    );
    // Only MSK can check such a token. The built command runs here, since it loads the signer in its own way.
    const s = await Scenario.create(context, { config: { kafka: on('SASL', { sasl }) }, isPrepared: false });
    expect((await s.cli('prepare')).stderr).toMatch(/refused the token.*kafka.sasl.region/s);
  });
});

test('no request fails while sessions and tokens expire, though nothing is retried', async () => {
  const endpoint = await tokenEndpoint(1.2 * SESSION_MS);
  const work = async (sasl: object) => {
    const at = { topic: uniqueName(), partition: 0 };
    const setUp = connect(on('TLS'), { retryMs: 20_000 });
    await setUp.createTopic(at.topic);
    // A new broker asks for retries until it has its coordinator and its producer ids.
    await setUp.committedOffsets(at.topic);
    let offset = await setUp.producer().send(at, [message('a')]);
    const client = connect(on('SASL', { sasl }), { produceRetryMs: 0 });
    const [producer, fetcher] = [client.producer(), client.fetcher()];
    const generation = await client
      .groupMember({
        groupId: at.topic,
        sessionTimeoutMs: 6_000,
        rebalanceTimeoutMs: 10_000,
        assign: async ([member]) => new Map([[member!.memberId, [at]]]),
      })
      .join([at.topic]);
    for (const end = Date.now() + 1.1 * SESSION_MS; Date.now() < end; ) {
      const poll = fetcher.fetch([{ ...at, offset }], { maxWaitMs: 20_000, maxBytes: 999 });
      expect(await producer.send(at, [message('a')])).toBe(++offset);
      expect(await poll).toMatchObject([{ nextOffset: offset }]);
      await Promise.all([generation.confirm(), generation.commit([{ ...at, offset, metadata: '' }])]);
    }
    expect(await client.committedOffsets(at.topic)).toMatchObject([{ offset }]);
  };
  await Promise.all([work(scram(512)), work(endpoint.sasl)]);
  expect(endpoint.forms.length).toBeGreaterThan(1);
});

test('the documented ACLs are enough, a missing one is named, and no secret shows anywhere', async (context) => {
  const s = await Scenario.create(context, {
    sql: `CREATE TABLE src (id UInt32) ENGINE = MergeTree ORDER BY id;
      CREATE MATERIALIZED VIEW mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM src`,
    stream: { ingest: { tokens: 'hunter2-ingest' } },
    isPrepared: false,
  });
  const { sasl } = await tokenEndpoint(60_000, 'limited');
  const section = on('SASL', { group: s.topic, session_timeout: '6s', sasl });
  await s.configure({}, { kafka: section, log_level: 'debug' });
  await expect(s.prepare()).rejects.toMatchObject({
    code: 'kafka-authorization',
    message: expect.stringMatching(`${s.topic}.*ACL on the topic`),
  });
  const admin = connect(on('TLS'), { retryMs: 10_000 });
  await Promise.all([
    admin.createTopic(s.topic),
    allow(kafka.brokers, 'limited', 'TOPIC', s.topic, ['READ', 'WRITE']),
    allow(kafka.brokers, 'limited', 'TOPIC', `${s.topic}.dlq`, ['READ', 'WRITE', 'DESCRIBE_CONFIGS', 'CREATE']),
  ]);
  await eventually(() => s.prepare());
  await expect(s.withStream(({ kafka, stream }) => kafka.committedOffsets(stream.group))).rejects.toThrow(
    /ACL on the group/,
  );
  await allow(kafka.brokers, 'limited', 'GROUP', s.topic, ['READ']);

  const gateway = await run(s);
  const bearer = { authorization: 'Bearer hunter2-ingest' };
  expect((await gateway.postAndWait([{ id: 1 }, { id: 'bad' }, { id: 2 }], bearer)).body).toMatchObject({
    accepted: 2,
  });
  expect(await s.ids('mv')).toEqual([1, 2]);
  const letters = await eventually(async () => {
    const open = await s.letters();
    expect(open).toHaveLength(1);
    return open;
  });
  expect(await s.replay()).toMatchObject({ replayed: 0 });
  const metrics = await (await fetch(`http://127.0.0.1:${gateway.port}/metrics`)).text();
  const status = await s.cli('status', '--json');
  expect(status.exitCode).toBe(0);
  gateway.child.kill();
  const { stderr } = await gateway.child;
  expect(stderr).toContain('SaslAuthenticate');
  expect(stderr).not.toMatch(/"held"|denied/);
  await s.configure(
    {},
    { kafka: section, clickhouse: { url: s.db.url.replace('//', '//me:hunter2@') }, log_level: 'debug' },
  );
  const refused = await s.cli('prepare');
  expect([refused.exitCode, refused.stdout + refused.stderr]).toEqual([1, expect.not.stringMatching(SECRET)]);
  const commits = await admin.committedOffsets(`${s.topic}.main`);
  expect(JSON.stringify([letters, metrics, status.stdout, status.stderr, stderr, commits])).not.toMatch(SECRET);
});

test('a token file is read again for each connection', async (context) => {
  const s = await Scenario.create(context, { isPrepared: false });
  const file = join(s.directory, 'token');
  const client = connect(
    on('SASL', { sasl: { mechanism: 'oauthbearer', token_file: file, extensions: { pool: 'a' } } }),
  );
  await writeFile(file, tokenFor(-1_000));
  await expect(client.listTopics()).rejects.toMatchObject({ code: 'kafka-authentication' });
  await writeFile(file, `${tokenFor(60_000)}\r\n`);
  expect(await client.describeTopic('absent')).toBeUndefined();
});
