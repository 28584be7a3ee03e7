import { check } from '../bench.ts';
import { hitsDataset } from '../hits.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { type Spelling, Workload } from '../workload.ts';
import { cleanIngest } from './speed.ts';

const BROKEN_EVERY = 100;
/** A duration of zero marks the messages to break, so that the expected figures can leave them out. */
const MARKED = hitsDataset({ poisonEvery: BROKEN_EVERY, landing: 'duration_ms > 0' });
const CUT_SHORT: Spelling = {
  name: 'cut short',
  prepare: () => (json, index) => ((index + 1) % BROKEN_EVERY === 0 ? json.slice(0, 100) : json),
};

export const garbage: Scenario<'clean' | 'with garbage'> = {
  description: 'one message in 100 is cut short',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: MARKED, rows: bench.rows, spelling: CUT_SHORT });
    return {
      clean: await cleanIngest(bench),
      'with garbage': await withViewgate(bench, workload, async (viewgate) => {
        const ingest = await viewgate.ingest();
        const { lines } = await viewgate.command(['dlq', 'list', '--json']);
        check('the number of letters', lines, Math.floor(bench.rows / BROKEN_EVERY));
        return ingest;
      }),
    };
  },
  targets: ({ clean, 'with garbage': dirty }) => [
    rateTarget('with garbage / clean', dirty, clean, 0.8),
    memoryTarget('with garbage', dirty),
  ],
};
