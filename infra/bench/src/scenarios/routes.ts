import { HITS_COLUMNS, hitsDataset } from '../hits.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { contentOf, type Dataset, Workload } from '../workload.ts';
import { cleanIngest } from './speed.ts';

const ROUTES = [
  { when: { field: 'status', equals: '404' }, drop: true },
  { when: { field: 'country', one_of: ['DE', 'ES', 'FR'] }, table: 'eu_hits' },
];
const IN_EU = "country IN ('DE', 'ES', 'FR')";
const UNROUTED = hitsDataset({ landing: `status != 404 AND NOT (${IN_EU})` });
const ROUTED: Dataset = {
  ...UNROUTED,
  schema: `${UNROUTED.schema}\nCREATE TABLE eu_hits AS hits;\n`,
  figures: { ...UNROUTED.figures, ...contentOf('eu_hits', HITS_COLUMNS, `status != 404 AND ${IN_EU}`) },
};

export const routes: Scenario<'plain' | 'with routes'> = {
  description: 'two routes on fields: one drops, one fills a second table',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: ROUTED, rows: bench.rows });
    return {
      plain: await cleanIngest(bench),
      'with routes': await withViewgate(bench, workload, (viewgate) => viewgate.ingest(), { routes: ROUTES }),
    };
  },
  targets: ({ plain, 'with routes': routed }) => [
    rateTarget('with routes / plain', routed, plain),
    memoryTarget('with routes', routed),
  ],
};
