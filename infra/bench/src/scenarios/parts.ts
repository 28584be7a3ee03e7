import { setTimeout } from 'node:timers/promises';
import { copyRecord, type Position } from '@viewgate/core';
import { createKafkaClient, type KafkaClient } from '@viewgate/kafka';
import { type Database, execute } from '@viewgate/stack';
import { type Bench, check, freshName } from '../bench.ts';
import { Hits } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import type { Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

const PARTITIONS = 8;
const ROWS_A_SECOND = 4_000;
const TICK_MS = 100;
/** Five minutes of load, at the default size. */
const SHARE_OF_ROWS = 0.3;

/** Each tick writes one batch to every partition. */
async function produceSteadily(kafka: KafkaClient, topic: string, hits: Hits): Promise<void> {
  const producer = kafka.producer();
  const tickRows = (ROWS_A_SECOND * TICK_MS) / 1000;
  let due = performance.now();
  for await (const piece of hits.messages()) {
    const lines = piece.toString().trimEnd().split('\n');
    for (let first = 0; first < lines.length; first += tickRows) {
      const tick = lines
        .slice(first, first + tickRows)
        .map((line) => ({ key: null, value: Buffer.from(line), headers: [], timestamp: Date.now() }));
      await Promise.all(
        positionsIn(topic).map((to) =>
          producer.send(
            to,
            tick.filter((_, at) => at % PARTITIONS === to.partition),
          ),
        ),
      );
      due += TICK_MS;
      await setTimeout(Math.max(0, due - performance.now()));
    }
  }
}

function positionsIn(topic: string): Position[] {
  return Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition, offset: 0 }));
}

/** Runs the load while a sink reads it, and counts the parts that the sink writes and those that stay active. */
async function underLoad(kafka: KafkaClient, topic: string, hits: Hits, database: Database): Promise<Measurement> {
  const start = now();
  const active: number[] = [];
  let isProducing = true;
  const sample = async (): Promise<void> => {
    while (isProducing || (await database.count('hits')) < hits.rows) {
      active.push(await database.count('system.parts WHERE active AND database = currentDatabase()'));
      await setTimeout(1_000);
    }
  };
  await Promise.all([sample(), produceSteadily(kafka, topic, hits).finally(() => (isProducing = false))]);
  const measurement = between(start, now(), hits.rows);
  await database.sql('SYSTEM FLUSH LOGS');
  const written = await database.count("system.part_log WHERE database = currentDatabase() AND event_type = 'NewPart'");
  const meanOfFifth = (fifth: number): number => {
    const samples = active.slice((active.length * (fifth - 1)) / 5, (active.length * fifth) / 5);
    return samples.reduce((sum, parts) => sum + parts, 0) / samples.length;
  };
  const figures = {
    'parts written a minute': (written * 60 * ROWS_A_SECOND) / hits.rows,
    'active parts, midway': meanOfFifth(3),
    'active parts, at the end': meanOfFifth(5),
  };
  return { ...measurement, figures };
}

/** What sinks that keep an offset range for each partition do. It fetches again once its inserts are done. */
async function insertEachFetch(
  kafka: KafkaClient,
  topic: string,
  rows: number,
  { url, name }: Database,
): Promise<void> {
  const fetcher = kafka.fetcher();
  const positions = positionsIn(topic);
  while (positions.reduce((sum, { offset }) => sum + offset, 0) < rows) {
    for (const fetched of await fetcher.fetch(positions, { maxWaitMs: 500, maxBytes: 50 << 20 })) {
      if (fetched.kind !== 'records') throw new Error('The topic lost records');
      const values = fetched.batches.flatMap((batch) => {
        const [cursor, found] = [batch.open(), [] as Buffer[]];
        while ('next' in cursor && cursor.next()) found.push(copyRecord(cursor).value as Buffer);
        return found;
      });
      const settings = { database: name, async_insert: 0, date_time_input_format: 'best_effort' };
      await execute(url, 'INSERT INTO hits FORMAT JSONEachRow', settings, Buffer.concat(values));
      positions[fetched.partition] = { topic, partition: fetched.partition, offset: fetched.nextOffset };
    }
  }
}

async function withTopic<T>(bench: Bench, work: (kafka: KafkaClient, topic: string) => Promise<T>): Promise<T> {
  const [kafka, topic] = [createKafkaClient({ brokers: bench.stack.brokers }), freshName('steady')];
  await kafka.createTopic(topic, { partitions: PARTITIONS });
  return work(kafka, topic).finally(() => kafka.close());
}

function throughViewgate(bench: Bench, hits: Hits): Promise<Measurement> {
  return withTopic(bench, (kafka, topic) =>
    withViewgate(
      bench,
      hits,
      async (viewgate, database) => {
        let loading: Promise<Measurement> | undefined;
        let holds = 0;
        const { own } = await viewgate.command(['run'], (line) => {
          if (line.includes('"event":"held"')) holds++;
          if (loading || !line.includes('"event":"joined"')) return;
          loading = underLoad(kafka, topic, hits, database);
          void Promise.allSettled([loading]).then(() => process.kill(JSON.parse(line).pid, 'SIGTERM'));
        });
        check('the number of holds, as for too many parts', holds, 0);
        return { ...(await (loading as Promise<Measurement>)), own };
      },
      { topic },
    ),
  );
}

export const parts: Scenario<'an insert a fetch' | 'viewgate'> = {
  description: `seven views under ${ROWS_A_SECOND} rows a second, for five minutes; the other sink for a tenth of that`,
  async measure(bench) {
    const rows = Math.ceil(bench.rows * SHARE_OF_ROWS);
    const few = new Hits(bench, { views: 7, rows: Math.ceil(rows / 10) });
    const naive = await withTopic(bench, (kafka, topic) =>
      bench.withTables(few, async (database) => {
        bench.progress('inserting each fetch');
        const [measurement] = await Promise.all([
          underLoad(kafka, topic, few, database),
          insertEachFetch(kafka, topic, few.rows, database),
        ]);
        return measurement;
      }),
    );
    return { 'an insert a fetch': naive, viewgate: await throughViewgate(bench, new Hits(bench, { views: 7, rows })) };
  },
  targets({ 'an insert a fetch': naive, viewgate }) {
    const figure = ({ figures }: Measurement, name: string): number => figures?.[name] ?? Number.NaN;
    const fewer = figure(naive, 'parts written a minute') / figure(viewgate, 'parts written a minute');
    const growth = figure(viewgate, 'active parts, at the end') / figure(viewgate, 'active parts, midway');
    return [
      { name: 'times fewer parts written', value: fewer, goal: 'at least 10', met: fewer >= 10 },
      { name: 'active parts, at the end / midway', value: growth, goal: 'at most 1.25', met: growth <= 1.25 },
    ];
  },
};
