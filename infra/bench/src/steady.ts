import { setTimeout } from 'node:timers/promises';
import { type Bench, freshName } from './bench.ts';
import { startOf, withKafka } from './topics.ts';
import { linesOf, type Workload } from './workload.ts';

export interface Pace {
  readonly tickRows: number;
  readonly tickMs: number;
}

export async function emptyTopic(bench: Bench, { partitions }: Workload): Promise<string> {
  const topic = freshName('live');
  await withKafka(bench, (kafka) => kafka.createTopic(topic, { partitions }));
  return topic;
}

/** Each tick writes one batch to every partition. */
export function produceSteadily(
  bench: Bench,
  topic: string,
  workload: Workload,
  { tickRows, tickMs }: Pace,
  onTick?: () => void,
): Promise<void> {
  return withKafka(bench, async (kafka) => {
    const pieces: string[][] = [];
    for await (const piece of workload.messages()) pieces.push(linesOf(piece));
    const lines = pieces.flat();
    const producer = kafka.producer();
    let due = performance.now();
    for (let first = 0; first < lines.length; first += tickRows) {
      const tick = lines
        .slice(first, first + tickRows)
        .map((line) => ({ key: null, value: Buffer.from(line), headers: [], timestamp: Date.now() }));
      onTick?.();
      await Promise.all(
        startOf(topic, workload.partitions).map((to) =>
          producer.send(
            to,
            tick.filter((_, at) => at % workload.partitions === to.partition),
          ),
        ),
      );
      due += tickMs;
      await setTimeout(Math.max(0, due - performance.now()));
    }
  });
}
