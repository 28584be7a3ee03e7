import { setTimeout } from 'node:timers/promises';
import { Hits } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import { figureOf, type Scenario } from '../scenario.ts';
import { emptyTopic, produceSteadily } from '../steady.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

const PACE = { tickRows: 200, tickMs: 20 };
/** Thirty seconds of load, at the default size. */
const SHARE_OF_ROWS = 0.075;
const STAY_MS = 2_000;
/** Blocks that close this near a rebalance count toward it. */
const NEAR_MS = 1_000;
const CALM = 'ms between blocks, median';
const STALL = 'ms between blocks at a rebalance, median';
const WORST = 'ms between blocks at a rebalance, worst';

const medianOf = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** One member runs throughout, and notes when it closes a block and when it joins. Another comes and goes. */
async function churn(viewgate: Viewgate, produce: () => Promise<void>, rows: number): Promise<Measurement> {
  const [closes, joins]: [number[], number[]] = [[], []];
  const disturb = async (): Promise<void> => {
    let isProducing = true;
    const visit = async (): Promise<void> => {
      for (await setTimeout(STAY_MS); isProducing; await setTimeout(STAY_MS))
        await viewgate.serve([], 'joined', () => setTimeout(STAY_MS));
    };
    await Promise.all([visit(), produce().finally(() => (isProducing = false))]);
  };
  const start = now();
  let disturbing: Promise<void> | undefined;
  const { own } = await viewgate.command(['run'], ({ event, pid }) => {
    if (event === 'block-closed') closes.push(performance.now());
    if (event !== 'joined') return;
    if (disturbing) joins.push(performance.now());
    else {
      disturbing = disturb();
      void Promise.allSettled([disturbing]).then(() => process.kill(pid, 'SIGTERM'));
    }
  });
  await disturbing;
  await viewgate.command(['run', '--until-caught-up']);

  const gaps = closes.slice(1).map((to, at) => ({ from: closes[at] ?? to, to }));
  const stalls = joins.flatMap((joined) => {
    const near = gaps.filter(({ from, to }) => to > joined - NEAR_MS && from < joined + NEAR_MS);
    return near.length > 0 ? Math.max(...near.map(({ from, to }) => to - from)) : [];
  });
  const figures = {
    [CALM]: medianOf(gaps.map(({ from, to }) => to - from)),
    [STALL]: medianOf(stalls),
    [WORST]: Math.max(...stalls),
    rebalances: stalls.length,
  };
  return { ...between(start, now(), rows), own, figures };
}

export const rebalance: Scenario<'viewgate'> = {
  description: '10,000 rows a second with max_wait: 100ms, while a second process joins and leaves',
  async measure(bench) {
    const hits = new Hits(bench, { rows: Math.ceil(bench.rows * SHARE_OF_ROWS) });
    const topic = await emptyTopic(bench, hits);
    const work = (viewgate: Viewgate): Promise<Measurement> =>
      churn(viewgate, () => produceSteadily(bench, topic, hits, PACE), hits.rows);
    return { viewgate: await withViewgate(bench, hits, work, { topic, block: { max_wait: '100ms' } }) };
  },
  targets: ({ viewgate }) => [CALM, STALL, WORST].map((name) => ({ name, value: figureOf(viewgate, name), met: true })),
};
