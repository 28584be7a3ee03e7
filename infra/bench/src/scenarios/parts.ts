import { setTimeout } from 'node:timers/promises';
import { copyRecord } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';
import { type Database, execute } from '@viewgate/stack';
import type { Bench } from '../bench.ts';
import { Hits } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import { atLeast, figureOf, type Scenario, under } from '../scenario.ts';
import { emptyTopic, produceSteadily } from '../steady.ts';
import { startOf, withKafka } from '../topics.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

const ROWS_A_SECOND = 4_000;
const PACE = { tickRows: ROWS_A_SECOND / 10, tickMs: 100 };
/** Five minutes of load, at the default size. */
const SHARE_OF_ROWS = 0.3;

/** Runs the load while a sink reads it, and counts the parts that the sink writes and those that stay active. */
async function underLoad(bench: Bench, topic: string, hits: Hits, database: Database): Promise<Measurement> {
  const start = now();
  const active: number[] = [];
  let isProducing = true;
  const sample = async (): Promise<void> => {
    while (isProducing || (await database.count('hits')) < hits.rows) {
      active.push(await database.count('system.parts WHERE active AND database = currentDatabase()'));
      await setTimeout(1_000);
    }
  };
  await Promise.all([sample(), produceSteadily(bench, topic, hits, PACE).finally(() => (isProducing = false))]);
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
  { rows, partitions }: Hits,
  { url, name }: Database,
): Promise<void> {
  const fetcher = kafka.fetcher();
  const positions = startOf(topic, partitions);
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

async function throughViewgate(bench: Bench, hits: Hits): Promise<Measurement> {
  const topic = await emptyTopic(bench, hits);
  const work = async (viewgate: Viewgate, database: Database): Promise<Measurement> => {
    const [measurement, { own }] = await viewgate.serve([], 'joined', () => underLoad(bench, topic, hits, database));
    return { ...measurement, own };
  };
  return withViewgate(bench, hits, work, { topic });
}

export const parts: Scenario<'an insert a fetch' | 'viewgate'> = {
  description: `seven views under ${ROWS_A_SECOND} rows a second, for five minutes; the other sink for a tenth of that`,
  async measure(bench) {
    const rows = Math.ceil(bench.rows * SHARE_OF_ROWS);
    const few = new Hits(bench, { views: 7, rows: Math.ceil(rows / 10) });
    const topic = await emptyTopic(bench, few);
    const naive = await withKafka(bench, (kafka) =>
      bench.withTables(few, async (database) => {
        bench.progress('inserting each fetch');
        const [measurement] = await Promise.all([
          underLoad(bench, topic, few, database),
          insertEachFetch(kafka, topic, few, database),
        ]);
        return measurement;
      }),
    );
    return { 'an insert a fetch': naive, viewgate: await throughViewgate(bench, new Hits(bench, { views: 7, rows })) };
  },
  targets({ 'an insert a fetch': naive, viewgate }) {
    const fewer = figureOf(naive, 'parts written a minute') / figureOf(viewgate, 'parts written a minute');
    const growth = figureOf(viewgate, 'active parts, at the end') / figureOf(viewgate, 'active parts, midway');
    return [atLeast('times fewer parts written', fewer, 10), under('active parts, at the end / midway', growth, 1.25)];
  },
};
