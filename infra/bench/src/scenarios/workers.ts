import { HITS_TABLE, hitsDataset } from '../hits.ts';
import type { Measurement } from '../measurement.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { type Dataset, Workload } from '../workload.ts';

/** The table keeps nothing, so a view tallies what passes through it. */
const DISCARDED: Dataset = {
  ...hitsDataset(),
  schema: `${HITS_TABLE.replace(/ENGINE = .*;/, 'ENGINE = Null;')}
CREATE TABLE tally (hits UInt64, total UInt64) ENGINE = MergeTree ORDER BY ();
CREATE MATERIALIZED VIEW tally_mv TO tally AS SELECT count() AS hits, sum(bytes) AS total FROM hits;\n`,
  figures: {
    tally_hits: { actual: 'SELECT sum(hits) FROM tally', expected: 'count()' },
    tally_bytes: { actual: 'SELECT sum(total) FROM tally', expected: 'sum(bytes)' },
  },
};

export const workers: Scenario<'1 worker' | '2 workers'> = {
  description: 'two and a half times as many rows, into a Null table',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: DISCARDED, rows: Math.ceil(bench.rows * 2.5) });
    const on = (workers: number): Promise<Measurement> =>
      withViewgate(bench, workload, (viewgate) => viewgate.ingest(), {}, { workers });
    return { '1 worker': await on(1), '2 workers': await on(2) };
  },
  targets: ({ '1 worker': one, '2 workers': two }) => [
    rateTarget('2 workers / 1 worker', two, one),
    memoryTarget('2 workers', two),
  ],
};
