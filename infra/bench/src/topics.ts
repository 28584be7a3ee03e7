import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Position } from '@viewgate/core';
import { createKafkaClient, type KafkaClient } from '@viewgate/kafka';
import { runPython } from '@viewgate/stack';
import type { Bench } from './bench.ts';
import type { Workload } from './workload.ts';

const PRODUCER = fileURLToPath(new URL('produce.py', import.meta.url));
const MAX_BATCH_BYTES = 16 << 20;

export async function withKafka<T>({ stack }: Bench, work: (kafka: KafkaClient) => Promise<T>): Promise<T> {
  const kafka = createKafkaClient({ brokers: stack.brokers });
  return work(kafka).finally(() => kafka.close());
}

export function startOf(topic: string, partitions: number): Position[] {
  return Array.from({ length: partitions }, (_, partition) => ({ topic, partition, offset: 0 }));
}

/** Its name follows from its content, so a stack that is kept is filled once. One left half full is passed over. */
export function filledTopic(bench: Bench, workload: Workload): Promise<string> {
  const { partitions } = workload;
  return withKafka(bench, async (kafka) => {
    for (let attempt = 0; ; attempt++) {
      const topic = `${workload.name}_${attempt}`;
      await kafka.createTopic(topic, { partitions, config: { 'max.message.bytes': String(MAX_BATCH_BYTES) } });
      const ends = await kafka.listOffsets(startOf(topic, partitions), 'latest');
      const records = ends.reduce((sum, { offset }) => sum + offset, 0);
      if (records === 0) await produce(bench, workload, topic);
      if (records === 0 || records === workload.rows) return topic;
    }
  });
}

async function produce(bench: Bench, workload: Workload, topic: string): Promise<void> {
  bench.progress(`producing ${workload.name}`);
  const { codec = 'lz4', batchRecords, spelling } = workload.recipe;
  const config = {
    'bootstrap.servers': bench.stack.brokers.join(),
    'compression.type': codec,
    'enable.idempotence': true,
    'linger.ms': 100,
    // Then only the count ends a batch.
    ...(batchRecords && {
      'batch.num.messages': batchRecords,
      'batch.size': MAX_BATCH_BYTES,
      'message.max.bytes': MAX_BATCH_BYTES,
      'linger.ms': 10_000,
    }),
  };
  const args = [JSON.stringify(config), topic, String(workload.partitions), spelling?.hex ? 'hex' : 'text'];
  await runPython([PRODUCER, ...args], { input: Readable.from(workload.messages(), { objectMode: false }) });
}
