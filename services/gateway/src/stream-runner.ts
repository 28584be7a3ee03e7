import { backoffMs, Fault, messageOf, pause } from '@viewgate/core';
import type { LaneOptions } from './consume.ts';
import type { StreamContext } from './context.ts';
import { type Health, Interrupted } from './health.ts';
import { postHolds } from './hold-notice.ts';
import { runLane } from './lane.ts';
import { Membership, type Seat } from './membership.ts';
import { Term } from './term.ts';
import { readTopics } from './topics.ts';

const WARM_UP_MS = 2_000;

export interface RunOptions extends LaneOptions {
  readonly seat: Seat;
  readonly stopping: AbortSignal;
}

/** Joins the group again and again until `stopping` aborts. It never throws, so that one stream cannot stop another. */
export async function runStream(
  context: StreamContext,
  health: Health,
  { seat, stopping, ...options }: RunOptions,
): Promise<void> {
  const membership = new Membership(context, seat);
  const stopPosting = postHolds(context, health);
  // A member should have its decoder before it takes partitions from others. The lane reports whatever is wrong.
  await context.pipeline.readLayout(AbortSignal.timeout(WARM_UP_MS)).catch(() => undefined);
  for (let failures = 0; !stopping.aborted; ) {
    let term: Term | undefined;
    try {
      const topics = await readTopics(context);
      const generation = await membership.join(topics, stopping);
      health.clear('group');
      health.update({ partitions: generation.assigned.length });
      context.report({ event: 'joined', partitions: health.partitions });
      term = new Term(context, health, generation, topics, stopping);
      await runLane(term, membership, options);
      failures = 0;
    } catch (error) {
      // Work that a rebalance cut short is no trouble, and neither is being fenced: the next generation reads the intents.
      const isCutShort = error instanceof Interrupted || (error instanceof Fault && error.code === 'fenced');
      if (!stopping.aborted && !isCutShort)
        health.raise('group', error instanceof Fault ? error : internalError(error));
      if (!(error instanceof Interrupted)) await pause(backoffMs(isCutShort ? 0 : failures++), stopping);
    } finally {
      term?.dispose();
    }
  }
  await Promise.all([membership.leave().catch(() => undefined), stopPosting()]);
}

function internalError(error: unknown): Fault {
  const detail = error instanceof Error ? error.stack : messageOf(error);
  return new Fault(
    'setup',
    'internal-error',
    `viewgate hit a bug: ${detail}`,
    'Nothing is lost. Please report it with this message.',
  );
}
