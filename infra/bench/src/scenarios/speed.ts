import type { Bench } from '../bench.ts';
import { kafkaEngine } from '../engine.ts';
import { Hits } from '../hits.ts';
import type { Measurement } from '../measurement.ts';
import { nativeLimit } from '../native-limit.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';

export function cleanIngest(bench: Bench): Promise<Measurement> {
  return bench.baseline('viewgate', () => withViewgate(bench, new Hits(bench), (viewgate) => viewgate.ingest()));
}

export const speed: Scenario<'viewgate', 'Kafka engine' | 'Native limit'> = {
  description: 'JSON of 180 bytes, lz4, 8 partitions, 3 views',
  measure: async (bench) => ({
    'Kafka engine': await kafkaEngine(bench),
    'Native limit': await nativeLimit(bench),
    viewgate: await cleanIngest(bench),
  }),
  targets: (measured) => [
    rateTarget('viewgate / Kafka engine', measured.viewgate, measured['Kafka engine'], 3),
    memoryTarget('viewgate', measured.viewgate),
  ],
};
