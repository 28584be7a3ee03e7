import { brokerTlsProperties, type LocalKafka, makeCertificates, startKafka } from '@viewgate/stack';
import { eventually } from '@viewgate/stack/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { KafkaOptions } from '../src/index.ts';
import { message } from './batches.ts';
import { connect, FETCH, freshTopic, groupOptions, readValues } from './broker.ts';

// Two real brokers, behind TLS and SASL.

let kafka: LocalKafka;
let secure: KafkaOptions;

beforeAll(async () => {
  const certificates = await makeCertificates();
  kafka = await startKafka({
    brokers: 2,
    config: {
      'listener.security.protocol.map': 'CLIENT:SASL_SSL,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT',
      ...brokerTlsProperties(certificates),
      'sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.client.plain.sasl.jaas.config':
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_gateway="right-secret";',
    },
  });
  const sasl = { mechanism: 'plain', username: 'gateway', password: 'right-secret' } as const;
  secure = { brokers: kafka.brokers, tls: { ca: certificates.ca, rejectUnauthorized: true }, sasl };
}, 120_000);

afterAll(() => kafka?.stop());

test('hears from whichever leader has records, and seeks past a waiting poll', async () => {
  const client = connect({ ...secure, retryMs: 20_000 });
  const { topic } = await freshTopic(client, {}, 2);
  const [fetcher, producer] = [client.fetcher(), client.producer()];
  const from = [0, 1].map((partition) => ({ topic, partition, offset: 0 }));
  const patient = { ...FETCH, maxWaitMs: 120_000 };
  for (const partition of [0, 1, 1, 0, 1]) {
    const poll = fetcher.fetch(from, patient);
    const nextOffset = await producer.send({ topic, partition }, [message('a')]);
    expect(await poll).toMatchObject([{ partition, nextOffset }]);
    from[partition] = { topic, partition, offset: nextOffset };
  }
  expect(await fetcher.fetch(from.slice(0, 1), FETCH)).toEqual([]);
  from[0] = { topic, partition: 0, offset: 0 };
  expect(await fetcher.fetch(from, patient)).toMatchObject([{ partition: 0, nextOffset: 2 }]);
});

test('writes each record once, reads it, and keeps its groups while a broker is killed', async () => {
  const client = connect({ ...secure, retryMs: 20_000 });
  const { topic } = await freshTopic(client, {}, 2);
  // These two names hash to different coordinators.
  const members = ['a', 'b'].map((groupId) =>
    client.groupMember(groupOptions(topic, { groupId, sessionTimeoutMs: 20_000 })),
  );
  await Promise.all(members.map((member) => member.join([topic])));
  const producer = client.producer();
  const values = Array.from({ length: 40 }, (_, index) => String(index));
  const written = [0, 1].map(async (partition) => {
    for (const value of values) {
      const sent = producer.send({ topic, partition }, [message(value)]);
      await Promise.all([sent, partition === 0 && value === '10' && kafka.kill(0)]);
    }
  });
  const read = async (partition: number) => {
    await eventually(async () => expect(await readValues(client, { topic, partition })).toEqual(values));
  };
  await Promise.all([...written, read(0), read(1)]);
  for (const member of members)
    await (await member.join([topic])).commit([{ topic, partition: 0, offset: 40, metadata: '' }]);
  expect(await client.committedOffsets('a')).toMatchObject([{ offset: 40 }]);
});
