import { Hits } from '../hits.ts';
import { BUSY, READY, type Rest, startAndRest } from '../rest.ts';
import { figureOf, type Scenario, under } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

const ROWS = 1_000;
const REST: Rest = { idleMs: 30_000, pollMs: 10, patienceSeconds: 30 };

export const idle: Scenario<'viewgate'> = {
  description: 'starts, takes 1,000 rows, then has nothing to do for 30 s',
  measure: async (bench) => ({
    viewgate: await withViewgate(bench, new Hits(bench, { rows: ROWS }), (viewgate) => startAndRest(viewgate, REST)),
  }),
  targets: ({ viewgate }) => [under(BUSY, figureOf(viewgate, BUSY), 1), under(READY, figureOf(viewgate, READY), 1)],
};
