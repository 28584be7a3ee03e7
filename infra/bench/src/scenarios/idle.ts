import { setTimeout } from 'node:timers/promises';
import { Hits } from '../hits.ts';
import { between, type Measurement, now } from '../measurement.ts';
import { figureOf, type Scenario, under } from '../scenario.ts';
import { type LogEvent, type Viewgate, withViewgate } from '../viewgate.ts';

const ROWS = 1_000;
const SETTLE_MS = 5_000;
const IDLE_MS = 30_000;
const PATIENCE_SECONDS = 30;
const READY = 'seconds until ready';
const BUSY = '% of a core';

async function startAndRest(viewgate: Viewgate): Promise<Measurement> {
  const started = now().seconds;
  const watch = async ({ pid, address }: LogEvent): Promise<[ready: number, rest: Measurement]> => {
    while (!(await fetch(`${address}/readyz`)).ok) {
      if (now().seconds - started > PATIENCE_SECONDS) throw new Error('viewgate did not become ready');
      await setTimeout(10);
    }
    const ready = now().seconds - started;
    await setTimeout(SETTLE_MS);
    const start = now();
    process.kill(pid, 'SIGUSR2');
    await setTimeout(IDLE_MS);
    process.kill(pid, 'SIGUSR2');
    return [ready, between(start, now(), 0)];
  };
  const [[ready, rest], { own, cpuMarks }] = await viewgate.serve([], 'listening', watch);
  const [before = Number.NaN, after = Number.NaN] = cpuMarks;
  return { ...rest, own, figures: { [READY]: ready, [BUSY]: (100 * (after - before)) / rest.seconds } };
}

export const idle: Scenario<'viewgate'> = {
  description: 'starts, takes 1,000 rows, then has nothing to do for 30 s',
  measure: async (bench) => ({ viewgate: await withViewgate(bench, new Hits(bench, { rows: ROWS }), startAndRest) }),
  targets: ({ viewgate }) => [under(BUSY, figureOf(viewgate, BUSY), 1), under(READY, figureOf(viewgate, READY), 1)],
};
