import type { Database } from '@viewgate/stack';
import { Hits } from '../hits.ts';
import { between, now } from '../measurement.ts';
import { insertBlocks } from '../native-limit.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { emptyTopic } from '../steady.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

const EMPTY_TARGET = 'TRUNCATE TABLE route_minutes';
const VIEW_QUERY =
  "SELECT as_select FROM system.tables WHERE database = currentDatabase() AND name = 'route_minutes_mv'";

export const backfill: Scenario<'INSERT SELECT' | 'backfill'> = {
  description: "an emptied roll-up is rebuilt from its view's source",
  async measure(bench) {
    const hits = new Hits(bench);
    const work = async (viewgate: Viewgate, database: Database) => {
      await insertBlocks(database, hits, hits.nativeBlocks());
      const query = await database.sql(VIEW_QUERY, { default_format: 'TSVRaw' });
      await database.sql(EMPTY_TARGET);
      const start = now();
      await database.sql(`INSERT INTO route_minutes ${query}`);
      const byHand = between(start, now(), hits.rows);
      await database.sql(EMPTY_TARGET);
      return { 'INSERT SELECT': byHand, backfill: await viewgate.command(['backfill', 'route_minutes_mv', '--yes']) };
    };
    return withViewgate(bench, hits, work, { topic: await emptyTopic(bench, hits) });
  },
  targets: (measured) => [
    rateTarget('backfill / INSERT SELECT', measured.backfill, measured['INSERT SELECT']),
    memoryTarget('backfill', measured.backfill),
  ],
};
