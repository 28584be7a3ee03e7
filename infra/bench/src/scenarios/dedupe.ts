import { check } from '../bench.ts';
import { Hits } from '../hits.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

export const dedupe: Scenario<'plain' | 'with dedupe'> = {
  description: 'two and a half times as many rows, each with a key of its own',
  async measure(bench) {
    const hits = new Hits(bench, { rows: Math.ceil(bench.rows * 2.5) });
    return {
      plain: await withViewgate(bench, hits, (viewgate) => viewgate.ingest()),
      'with dedupe': await withViewgate(
        bench,
        hits,
        async (viewgate, database) => {
          const ingest = await viewgate.ingest();
          check('the number of keys in the ledger', await database.count("merge('^viewgate_ledger')"), hits.rows);
          return ingest;
        },
        { dedupe: { key: 'trace_id' } },
      ),
    };
  },
  targets: (measured) => [
    rateTarget('with dedupe / plain', measured['with dedupe'], measured.plain, 0.5),
    memoryTarget('with dedupe', measured['with dedupe']),
  ],
};
