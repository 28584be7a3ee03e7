import { setTimeout } from 'node:timers/promises';
import { check, freshName } from '../bench.ts';
import { hitsDataset } from '../hits.ts';
import type { Measurement } from '../measurement.ts';
import { figureOf, memoryTarget, type Scenario } from '../scenario.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';
import { Workload } from '../workload.ts';

const CREATION_MS = 10_000;
const RECOVERY = 'seconds from a restart until the open block is closed';

/** Kills the process as soon as it has sealed a block, and runs it again. */
async function killAndRecover(viewgate: Viewgate): Promise<Measurement> {
  let isKilled = false;
  await viewgate
    .command(['run', '--until-caught-up'], ({ event, pid }) => {
      if (event === 'block-sealed') isKilled ||= process.kill(pid, 'SIGKILL');
    })
    .catch((error: unknown) => {
      if (!isKilled) throw error;
    });
  const start = performance.now();
  let [recovered, seconds] = [0, 0];
  const run = await viewgate.command(['run', '--until-caught-up'], ({ event }) => {
    if (event === 'block-recovering') recovered++;
    if (event === 'block-closed') seconds ||= (performance.now() - start) / 1000;
  });
  check('the number of recovered blocks', recovered, 1);
  return { ...run, figures: { [RECOVERY]: seconds } };
}

export const partitions: Scenario<'viewgate' | 'after a kill'> = {
  description: '1,000 partitions; then again, as a static member that is killed with its first block open',
  async measure(bench) {
    const workload = new Workload(bench, { dataset: hitsDataset(), rows: bench.rows, partitions: 1000 });
    // The broker may take longer to make them than the client waits.
    await bench.topicOf(workload).catch(() => setTimeout(CREATION_MS));
    const kafka = { brokers: bench.stack.brokers, group: freshName('static'), instance_id: 'only' };
    return {
      viewgate: await withViewgate(bench, workload, (viewgate) => viewgate.ingest()),
      'after a kill': await withViewgate(bench, workload, killAndRecover, {}, { kafka, log_level: 'debug' }),
    };
  },
  targets: ({ viewgate, 'after a kill': killed }) => [
    { name: RECOVERY, value: figureOf(killed, RECOVERY), met: true },
    memoryTarget('viewgate', viewgate),
  ],
};
