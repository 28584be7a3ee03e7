import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { runKafkaTool, runPython, type StackAddresses, startKafka } from '../src/index.ts';
import { eventually, stackAddresses, uniqueName } from '../src/testing.ts';

const PRODUCE_IN_TRANSACTIONS = `
import sys
from confluent_kafka import Producer
producer = Producer({'bootstrap.servers': sys.argv[1], 'transactional.id': sys.argv[2]})
producer.init_transactions()
for value, end in (('aborted', producer.abort_transaction), ('committed', producer.commit_transaction)):
    producer.begin_transaction()
    producer.produce(sys.argv[2], value)
    producer.flush()
    end()
`;

const firstCommitted = (brokers: string[], topic: string) =>
  runKafkaTool('org.apache.kafka.tools.consumer.ConsoleConsumer', [
    ...['--bootstrap-server', brokers.join(), '--topic', topic, '--partition', '0', '--offset', 'earliest'],
    ...['--isolation-level', 'read_committed', '--max-messages', '1', '--timeout-ms', '30000'],
  ]);

test('one Kafka node takes transactions from librdkafka, and the Java tools read them', async () => {
  const { brokers } = stackAddresses();
  const topic = uniqueName();
  await runPython(['-c', PRODUCE_IN_TRANSACTIONS, brokers.join(), topic]);
  expect(await firstCommitted(brokers, topic)).toBe('committed');
});

test('another broker takes over from a killed one, which comes back on its port', { timeout: 120_000 }, async () => {
  const kafka = await startKafka({ brokers: 2 });
  onTestFinished(kafka.stop);
  await runPython(['-c', PRODUCE_IN_TRANSACTIONS, kafka.brokers.join(), 'kept']);
  await kafka.kill(0);
  expect(await firstCommitted(kafka.brokers.slice(1), 'kept')).toBe('committed');
  await kafka.restart(0);
  expect(await firstCommitted(kafka.brokers.slice(0, 1), 'kept')).toBe('committed');
});

test('npm run stack prints its addresses, and leaves nothing even when npm is killed', async () => {
  const TMPDIR = await mkdtemp(join(tmpdir(), 'viewgate-stack-'));
  onTestFinished(() => rm(TMPDIR, { recursive: true }));
  const npm = execa({ env: { TMPDIR, VIEWGATE_DOCKER: '0' }, reject: false })`npm run --silent stack -- --json`;
  onTestFinished(() => void npm.kill());
  const line = await npm.iterable({ preserveNewlines: false }).next();
  const addresses: StackAddresses = JSON.parse(line.value);
  expect(Object.keys(addresses)).toEqual(['brokers', 'clickhouse', 'registry']);
  expect(await (await fetch(`${addresses.registry}/subjects`)).json()).toEqual([]);
  const left = async () => [
    ...(await execa`ps -Aww -o command`).stdout.split('\n').filter((command) => command.includes(TMPDIR)),
    ...(await readdir(TMPDIR)).filter((name) => name.startsWith('viewgate-')),
  ];
  expect(await left()).not.toEqual([]);
  npm.kill('SIGKILL');
  await eventually(async () => expect(await left()).toEqual([]));
});

test('a missing prerequisite is named, with what to install', async () => {
  const run = execa({ env: { PATH: '/nonexistent', VIEWGATE_DOCKER: '0' }, reject: false });
  const { exitCode, stderr } = await run`${process.execPath} --import tsx infra/stack/src/main.ts`;
  expect(stderr).toContain('apt-get install default-jre-headless maven python3-pip');
  expect(exitCode).toBe(1);
});
