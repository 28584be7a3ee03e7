import { kafkaEngine } from '../engine.ts';
import { INPUTS, type Input, workloadOf } from '../inputs/index.ts';
import { nativeLimit } from '../native-limit.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { withViewgate } from '../viewgate.ts';
import { cleanIngest } from './speed.ts';

function besidePeers(input: Input): Scenario<'viewgate', 'Kafka engine' | 'Native limit' | 'viewgate, JSON'> {
  return {
    description: input.description,
    async measure(bench) {
      const workload = workloadOf(bench, input);
      return {
        'Kafka engine': await kafkaEngine(bench, workload, input.readers),
        'Native limit': await nativeLimit(bench, workload),
        viewgate: await withViewgate(bench, workload, (viewgate) => viewgate.ingest()),
        'viewgate, JSON': input.rivalsJson ? await cleanIngest(bench) : undefined,
      };
    },
    targets({ viewgate, 'Kafka engine': engine, 'Native limit': limit, 'viewgate, JSON': json }) {
      const overEngine = rateTarget('viewgate / Kafka engine', viewgate, engine, 2);
      // Where ClickHouse is the bottleneck, nothing that feeds it can be twice as fast.
      const nearLimit = rateTarget('viewgate / Native limit', viewgate, limit, 0.75);
      return [
        !overEngine?.met && nearLimit?.met ? nearLimit : overEngine,
        rateTarget('viewgate / viewgate, JSON', viewgate, json, 1),
        memoryTarget('viewgate', viewgate),
      ];
    },
  };
}

export const kafkaInputs: Record<string, Scenario> = Object.fromEntries(
  Object.entries(INPUTS).map(([name, input]) => [name, besidePeers(input)]),
);
