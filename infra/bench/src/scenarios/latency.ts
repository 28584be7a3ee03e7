import { setTimeout } from 'node:timers/promises';
import type { Database } from '@viewgate/stack';
import type { Bench } from '../bench.ts';
import { Hits } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import { figureOf, type Scenario, under } from '../scenario.ts';
import { emptyTopic, produceSteadily } from '../steady.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

/** Each 20 events share a millisecond of `ts`, which thus numbers the ticks. */
const PACE = { tickRows: 20, tickMs: 20 };
const WHOLE_TICKS = `SELECT toUnixTimestamp64Milli(ts) - 1798761600000 AS tick FROM hits
  WHERE ts >= fromUnixTimestamp64Milli(1798761600000 + {oldest:Int64}) GROUP BY ts HAVING count() = ${PACE.tickRows}`;
/** Thirty seconds of load, at the default size. */
const SHARE_OF_ROWS = 0.0075;
const POLL_PAUSE_MS = 10;
const PATIENCE_MS = 60_000;
const P99 = 'ms to queryable, p99';

/** A tick's time runs from before it is sent until a query has returned all its rows. */
async function timeTicks(bench: Bench, topic: string, hits: Hits, database: Database): Promise<Measurement> {
  const start = now();
  const unseen = new Map<number, number>();
  const waits: number[] = [];
  let ticks = 0;
  const watch = async (): Promise<void> => {
    for (let lastSeen = performance.now(); waits.length < hits.rows / PACE.tickRows; await setTimeout(POLL_PAUSE_MS)) {
      if (performance.now() - lastSeen > PATIENCE_MS) throw new Error('Rows did not become queryable');
      const [oldest = ticks] = unseen.keys();
      for (const { tick } of await database.rows<{ tick: number }>(WHOLE_TICKS, { param_oldest: oldest })) {
        const sentAt = unseen.get(tick);
        if (sentAt === undefined) continue;
        unseen.delete(tick);
        lastSeen = performance.now();
        waits.push(lastSeen - sentAt);
      }
    }
  };
  await Promise.all([watch(), produceSteadily(bench, topic, hits, PACE, () => unseen.set(ticks++, performance.now()))]);
  waits.sort((a, b) => a - b);
  const quantile = (share: number): number => waits[Math.ceil(waits.length * share) - 1] ?? Number.NaN;
  const figures = {
    'ms to queryable, median': quantile(0.5),
    [P99]: quantile(0.99),
    'ms to queryable, worst': quantile(1),
  };
  return { ...between(start, now(), hits.rows), figures };
}

export const latency: Scenario<'viewgate'> = {
  description: '1,000 rows a second, with max_wait: 100ms',
  async measure(bench) {
    const hits = new Hits(bench, { rows: Math.ceil((bench.rows * SHARE_OF_ROWS) / PACE.tickRows) * PACE.tickRows });
    const topic = await emptyTopic(bench, hits);
    const work = async (viewgate: Viewgate, database: Database): Promise<Measurement> => {
      const [measurement, { own }] = await viewgate.serve([], 'joined', () => timeTicks(bench, topic, hits, database));
      return { ...measurement, own };
    };
    return { viewgate: await withViewgate(bench, hits, work, { topic, block: { max_wait: '100ms' } }) };
  },
  targets: ({ viewgate }) => [under(P99, figureOf(viewgate, P99), 250)],
};
