import { PassThrough } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { type Database, runPython } from '@viewgate/stack';
import type { Bench } from './bench.ts';
import { Hits } from './hits.ts';
import { between, type Instant, type Measurement, now, rateOf } from './measurement.ts';
import { INSERT_SETTINGS } from './native-limit.ts';
import { withKafka } from './topics.ts';
import { digestOf, type Workload } from './workload.ts';

/** One way for the engine to read messages. */
export interface EngineReader {
  readonly format: string;
  /** The queue's columns, given the table's. They are the same by default. */
  queue?(columns: string): string;
  /** The table's columns, selected from the queue. */
  select?(columns: string): string;
  /** Further settings of the queue. */
  settings?(bench: Bench): string;
}

export const JSON_EXTRACT: EngineReader = {
  format: 'RawBLOB',
  queue: () => 'message String',
  select: (columns) => `untuple(JSONExtract(message, $$Tuple(${columns})$$))`,
};
export const JSON_EACH_ROW: EngineReader = { format: 'JSONEachRow' };

const COLUMNS = `SELECT concat(name, ' ', replaceRegexpOne(type, '^LowCardinality[(](.*)[)]$', '\\\\1')) AS text
  FROM system.columns WHERE database = currentDatabase() AND table = {table:String} ORDER BY position`;
const ASSIGNED = 'system.kafka_consumers WHERE database = currentDatabase() AND notEmpty(assignments.topic)';
const PULL_SETTINGS = { ...INSERT_SETTINGS, stream_like_engine_allow_direct_select: 1, max_insert_threads: 2 };
const HOLD_GROUP = fileURLToPath(new URL('hold-group.py', import.meta.url));
const MAX_CONSUMERS = 2;
const MAX_POLL_ROWS = 250_000;
/** A poll that cannot be filled waits, so a topic of large messages gets smaller ones. */
const MIN_POLLS = 16;
const PATIENCE_MS = 300_000;

/** ClickHouse's Kafka engine, which is at least once, with whichever of the readers is fastest. */
export function kafkaEngine(
  bench: Bench,
  workload: Workload = new Hits(bench),
  readers: readonly EngineReader[] = [JSON_EXTRACT],
): Promise<Measurement | undefined> {
  return bench.peer(`Kafka engine ${digestOf(workload.name, workload.schema)}`, async () => {
    const runs: Measurement[] = [];
    for (const reader of readers) {
      const topic = await bench.topicOf(workload);
      const run = await bench.withTables(workload, async (database) => {
        const statement = await createQueue(bench, database, workload, topic, reader);
        return joiningTogether(bench, database.name, topic, consumersOf(workload), () =>
          drain(database, workload, statement),
        );
      });
      bench.progress(`the Kafka engine with ${reader.format}: ${Math.round(rateOf(run))}/s`);
      runs.push(run);
    }
    return fastestOf(runs);
  });
}

function consumersOf({ partitions }: Workload): number {
  return Math.min(MAX_CONSUMERS, partitions);
}

/**
 * The local broker forms a group at once, so the engine's first consumer could take every partition and leave the
 * second waiting for 15 s. A member that holds the group until all have asked to join spares the engine that.
 */
function joiningTogether<T>(
  bench: Bench,
  group: string,
  topic: string,
  consumers: number,
  start: () => Promise<T>,
): Promise<T> {
  return withKafka(bench, async (kafka) => {
    const input = new PassThrough();
    const holding = runPython([HOLD_GROUP, bench.stack.brokers.join(), group, topic], { input });
    const failure = new AbortController();
    const gathered = (count: number): Promise<Instant> =>
      repeatUntil(20, async () => failure.signal.aborted || (await kafka.groupMembers(group)).length >= count);
    const started = gathered(1).then(start);
    const released = gathered(1 + consumers).finally(() => input.end());
    return (await Promise.all([started, released, holding]).finally(() => failure.abort()))[0];
  });
}

/** Gives the statement that moves one poll of each consumer into the table. */
async function createQueue(
  bench: Bench,
  database: Database,
  workload: Workload,
  topic: string,
  reader: EngineReader,
): Promise<string> {
  const { table, rows } = workload;
  const columns = (await database.rows<{ text: string }>(COLUMNS, { param_table: table }))
    .map(({ text }) => text)
    .join();
  const pollRows = Math.min(MAX_POLL_ROWS, Math.ceil(rows / MIN_POLLS));
  await database.sql(`CREATE TABLE queue (${reader.queue?.(columns) ?? columns}) ENGINE = Kafka SETTINGS
    kafka_broker_list = '${bench.stack.brokers}', kafka_topic_list = '${topic}', kafka_group_name = '${database.name}',
    kafka_format = '${reader.format}', kafka_num_consumers = ${consumersOf(workload)},
    kafka_max_block_size = ${pollRows}, kafka_poll_max_batch_size = ${pollRows}, kafka_poll_timeout_ms = 500,
    kafka_flush_interval_ms = 3000, kafka_commit_on_select = 1 ${reader.settings ? `, ${reader.settings(bench)}` : ''}`);
  return `INSERT INTO ${table} SELECT ${reader.select?.(columns) ?? '*'} FROM queue`;
}

/** The embedded engine does not stream by itself, so it is driven by INSERT … SELECT. Timed from joining the group. */
async function drain(database: Database, workload: Workload, statement: string): Promise<Measurement> {
  const pulls: { end: Instant; rows: number }[] = [];
  const failure = new AbortController();
  const [start] = await Promise.all([
    repeatUntil(20, async () => failure.signal.aborted || (await database.count(ASSIGNED)) > 0),
    repeatUntil(0, async () => {
      await database.sql(statement, PULL_SETTINGS);
      const pull = { end: now(), rows: await database.count(workload.table) };
      pulls.push(pull);
      return pull.rows >= workload.rows;
    }),
  ]).finally(() => failure.abort());
  // Once a consumer runs dry, each pull waits seconds for it. So that this does not count against the engine, its
  // clock stops wherever in the second half its rate so far is best.
  return fastestOf(
    pulls.filter(({ rows }) => rows >= workload.rows / 2).map(({ end, rows }) => between(start, end, rows)),
  );
}

function fastestOf(runs: readonly Measurement[]): Measurement {
  return runs.reduce((best, run) => (rateOf(run) > rateOf(best) ? run : best));
}

async function repeatUntil(pauseMs: number, isDone: () => Promise<boolean>): Promise<Instant> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error('The Kafka engine did not finish');
    await setTimeout(pauseMs);
  }
  return now();
}
