import { setTimeout } from 'node:timers/promises';
import { execute } from '@viewgate/stack';
import type { Bench } from './bench.ts';
import { Hits } from './hits.ts';
import { between, type Instant, type Measurement, now, rateOf } from './measurement.ts';

// One JSONExtract of each raw message is faster than the engine's own JSONEachRow.
const PULL = `INSERT INTO hits SELECT untuple(JSONExtract(message, $$Tuple(
  ts DateTime64(3, 'UTC'), tenant UInt32, user_id UInt64, route String, country String, status UInt16,
  duration_ms UInt32, bytes UInt32, trace_id String)$$)) FROM queue`;
const ASSIGNED = 'system.kafka_consumers WHERE database = currentDatabase() AND notEmpty(assignments.topic)';
const INSERT_SETTINGS = { parallel_view_processing: 1, async_insert: 0 };
const ENGINE_PATIENCE_MS = 300_000;

/**
 * ClickHouse's Kafka engine at its best, on clean data: at least once, timed from its joining the group. The embedded
 * engine does not stream by itself, so it is driven by INSERT … SELECT.
 */
export function kafkaEngine(bench: Bench): Promise<Measurement> {
  return bench.baseline('Kafka engine', async () => {
    const hits = new Hits(bench);
    const topic = await bench.topicOf(hits);
    bench.progress('running the Kafka engine');
    return bench.withTables(hits, async (database) => {
      await database.sql(`CREATE TABLE queue (message String) ENGINE = Kafka SETTINGS
        kafka_broker_list = '${bench.stack.brokers}', kafka_topic_list = '${topic}',
        kafka_group_name = '${database.name}', kafka_format = 'RawBLOB', kafka_num_consumers = 2,
        kafka_max_block_size = 250000, kafka_poll_max_batch_size = 250000, kafka_poll_timeout_ms = 500,
        kafka_commit_on_select = 1`);
      const settings = { ...INSERT_SETTINGS, stream_like_engine_allow_direct_select: 1, max_insert_threads: 2 };
      const pulls: { end: Instant; rows: number }[] = [];
      const [start] = await Promise.all([
        repeatUntil(20, async () => (await database.count(ASSIGNED)) > 0),
        repeatUntil(0, async () => {
          await database.sql(PULL, settings);
          const pull = { end: now(), rows: await database.count('hits') };
          pulls.push(pull);
          return pull.rows >= hits.rows;
        }),
      ]);
      // Once a consumer runs dry, each pull waits seconds for it. So that this does not count against the engine, its
      // clock stops wherever in the second half its rate so far is best.
      return pulls
        .filter(({ rows }) => rows >= hits.rows / 2)
        .map(({ end, rows }) => between(start, end, rows))
        .reduce((best, run) => (rateOf(run) > rateOf(best) ? run : best));
    });
  });
}

async function repeatUntil(pauseMs: number, isDone: () => Promise<boolean>): Promise<Instant> {
  const deadline = Date.now() + ENGINE_PATIENCE_MS;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error('The Kafka engine did not finish');
    await setTimeout(pauseMs);
  }
  return now();
}

/** What the server can take at most: Native blocks that are ready in memory, two in flight, with no Kafka. */
export async function nativeLimit(bench: Bench): Promise<Measurement> {
  bench.progress('running the Native limit');
  const hits = new Hits(bench);
  const blocks: Buffer[] = [];
  for await (const block of hits.nativeBlocks()) blocks.push(block);
  return bench.withTables(hits, async ({ url, name }) => {
    const unsent = blocks.values();
    const send = async (): Promise<void> => {
      for (const block of unsent) {
        await execute(url, 'INSERT INTO hits FORMAT Native', { database: name, ...INSERT_SETTINGS }, block);
      }
    };
    const start = now();
    await Promise.all([send(), send()]);
    return between(start, now(), hits.rows);
  });
}
