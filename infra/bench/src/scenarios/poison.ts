import { check } from '../bench.ts';
import { kafkaEngine } from '../engine.ts';
import { Hits } from '../hits.ts';
import { rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

const POISON_EVERY = 10_000;

export const poison: Scenario<'viewgate, poisoned', 'Kafka engine, clean'> = {
  description: 'one row in 10,000 makes a view throw',
  measure: async (bench) => ({
    'Kafka engine, clean': await kafkaEngine(bench),
    'viewgate, poisoned': await withViewgate(
      bench,
      new Hits(bench, { poisonEvery: POISON_EVERY }),
      async (viewgate) => {
        const ingest = await viewgate.ingest();
        const { lines } = await viewgate.command(['dlq', 'list', '--json']);
        check('the number of letters', lines, Math.floor(bench.rows / POISON_EVERY));
        return ingest;
      },
    ),
  }),
  targets: (measured) => [
    rateTarget('viewgate / Kafka engine', measured['viewgate, poisoned'], measured['Kafka engine, clean'], 1),
  ],
};
