import { pause } from '@viewgate/core';
import type { Layout } from '@viewgate/delivery';
import { Filler, type FillOptions } from './filler.ts';
import { Interrupted } from './health.ts';
import { Pace } from './pace.ts';
import { pruneLedger } from './prune-ledger.ts';
import { Shipment } from './shipment.ts';
import type { Term } from './term.ts';
import { partitionsOf } from './topics.ts';

const TOPIC_WATCH_MS = 10_000;
const PRUNE_EVERY_MS = 60_000;

export type LaneOptions = Pick<FillOptions, 'budget' | 'flushAt'>;

/** Until the term ends: one block fills while the one before it is sealed, delivered and closed. */
export async function consume(term: Term, first: Layout, options: LaneOptions): Promise<void> {
  let layout = first;
  const writers = Math.round(partitionsOf(term.topics).length / term.generation.assigned.length);
  const pace = new Pace(term.context, layout, writers);
  const filler = new Filler(term, { ...options, decoder: () => layout.decoder, waitMs: () => pace.wait.ms });
  const useLayout = (latest: Layout): void => {
    layout = latest;
  };
  const failures: unknown[] = [];
  const guarded = (work: Promise<void>): Promise<void> =>
    work.catch((error: unknown) => {
      failures.push(error);
      term.end();
    });

  let [shipping, chores] = [Promise.resolve(), Promise.resolve()];
  let prunedAt = 0;
  const afterBlock = async (): Promise<void> => {
    if (term.closing.aborted) return;
    await pace.measure(layout, term.ending);
    const gathering = `A block gathers rows for up to ${pace.wait.ms / 1000} s: ${pace.wait.reason}.`;
    await term.checkpoints.publishChoices([gathering, ...term.context.pipeline.describeConcurrency(layout)]);
    if (Date.now() - prunedAt < PRUNE_EVERY_MS) return;
    prunedAt = Date.now();
    await pruneLedger(term, layout);
  };
  // A call of its own for each block, since a loop's variable would keep the last one alive while the stream waits.
  const shipNext = async (): Promise<boolean> => {
    const block = await filler.fill(shipping);
    await shipping;
    if (!block || term.ending.aborted) {
      block?.release();
      return false;
    }
    shipping = guarded(new Shipment(term, block, useLayout).ship());
    chores = guarded(Promise.all([shipping, chores]).then(afterBlock));
    return true;
  };
  const fillAndShip = async (): Promise<void> => {
    while (await shipNext());
    term.end();
  };
  const watch = async (): Promise<void> => {
    for (await pause(TOPIC_WATCH_MS, term.ending); !term.ending.aborted; await pause(TOPIC_WATCH_MS, term.ending)) {
      await term.watchTopics();
    }
  };
  term.hasBlocksToFinish = true;
  await Promise.all([guarded(filler.intake.run()), guarded(watch()), guarded(fillAndShip())]);
  await Promise.all([shipping, chores]);
  filler.giveBack();
  if (failures.length > 0) throw failures.find((error) => !(error instanceof Interrupted)) ?? failures[0];
}
