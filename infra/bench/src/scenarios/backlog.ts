import { Hits } from '../hits.ts';
import { memoryTarget, peakOf, rateTarget, type Scenario, under } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { cleanIngest } from './speed.ts';

export const backlog: Scenario<'once' | 'ten times'> = {
  description: 'ten times the backlog',
  measure: async (bench) => ({
    once: await cleanIngest(bench),
    'ten times': await withViewgate(bench, new Hits(bench, { rows: bench.rows * 10 }), (viewgate) => viewgate.ingest()),
  }),
  // "The same" allows for what two runs of one backlog differ by.
  targets: ({ once, 'ten times': tenfold }) => [
    rateTarget('rate, ten times / once', tenfold, once, 0.9),
    under('memory, ten times / once', peakOf(tenfold) / peakOf(once), 1.1),
    memoryTarget('ten times', tenfold),
  ],
};
