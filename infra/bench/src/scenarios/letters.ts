import { check } from '../bench.ts';
import { Hits } from '../hits.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { cleanIngest } from './speed.ts';

const MEND = `ALTER TABLE transfer_rates_mv MODIFY QUERY
  SELECT ts, tenant, intDivOrZero(bytes, duration_ms) AS bytes_per_ms FROM hits`;

export const letters: Scenario<'clean ingest' | 'flood' | 'dlq list' | 'dlq replay'> = {
  description: 'a quarter as many rows, each of which becomes a letter, then is listed and replayed',
  measure: async (bench) => {
    const clean = await cleanIngest(bench);
    const hits = new Hits(bench, { rows: Math.ceil(bench.rows / 4), poisonEvery: 1, replayed: true });
    return withViewgate(bench, hits, async (viewgate, database) => {
      const flood = await viewgate.ingest();
      const list = await viewgate.command(['dlq', 'list', '--json']);
      check('the number of letters', list.lines, hits.rows);
      await database.sql(MEND);
      const replay = await viewgate.command(['dlq', 'replay']);
      check('the number of letters after the replay', (await viewgate.command(['dlq', 'list', '--json'])).lines, 0);
      return { 'clean ingest': clean, flood, 'dlq list': list, 'dlq replay': replay };
    });
  },
  targets: (measured) =>
    (['dlq list', 'dlq replay'] as const).flatMap((label) => [
      rateTarget(`${label} / clean ingest`, measured[label], measured['clean ingest'], 0.05),
      memoryTarget(label, measured[label]),
    ]),
};
