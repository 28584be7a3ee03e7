import type { Bench } from '../bench.ts';
import { Hits } from '../hits.ts';
import type { Measurement } from '../measurement.ts';
import { kafkaEngine, nativeLimit } from '../peers.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

export function cleanIngest(bench: Bench): Promise<Measurement> {
  return bench.baseline('viewgate', () => withViewgate(bench, new Hits(bench), (viewgate) => viewgate.ingest()));
}

export const speed: Scenario<'Kafka engine' | 'Native limit' | 'viewgate'> = {
  description: 'clean JSON into a table with three views',
  measure: async (bench) => ({
    'Kafka engine': await kafkaEngine(bench),
    'Native limit': await nativeLimit(bench),
    viewgate: await cleanIngest(bench),
  }),
  targets: (measured) => [
    rateTarget('viewgate / Kafka engine', measured.viewgate, measured['Kafka engine'], 2),
    memoryTarget('viewgate', measured.viewgate),
  ],
};
