import { once } from 'node:events';
import { partitionKey } from '@viewgate/core';
import { openIntents } from '@viewgate/delivery';
import { Checkpoints } from './checkpoints.ts';
import { consume, type LaneOptions } from './consume.ts';
import type { Membership } from './membership.ts';
import { findPlaces, settlePlaces } from './places.ts';
import { recover } from './recover.ts';
import type { Term } from './term.ts';

/** One generation's work: recover what was left open, then fill and ship blocks. Returning means joining again. */
export async function runLane(term: Term, membership: Membership, options: LaneOptions): Promise<void> {
  const { health, context, generation } = term;
  const layout = await term.persist('set-up', async () => {
    if (!(await context.store.topic.exists())) await context.store.topic.create();
    const [layout] = await Promise.all([context.pipeline.readLayout(term.abandoned), context.store.topic.verify()]);
    await takePlaces(term);
    return layout;
  });
  const isPaused = term.checkpoints.all.some(({ paused }) => paused);
  health.update({ isStarted: true, isPaused });
  if (await recoverOpenBlocks(term)) {
    if (options.budget.streams > 1) layout.decoder.shrink();
    // The assignor kept each open block together, perhaps at the cost of balance.
    if (term.checkpoints.all.some(({ intent }) => intent) || !(await membership.isSettled(term.topics))) return;
  }

  for (const activity of ['fetch', 'decode', 'deliver'] as const) health.clear(activity);
  await term.checkpoints.publish(undefined);
  if (generation.assigned.length > 0 && !isPaused) await consume(term, layout, options);
  else if (!term.ending.aborted) await once(term.ending, 'abort');
}

/** Reads the offsets only after the group has formed, when no former owner can change them any more. */
export async function takePlaces(term: Term): Promise<void> {
  const { context, generation, topics } = term;
  const offsets = await context.kafka.committedOffsets(context.stream.group);
  const places = await findPlaces(context, topics, generation.assigned, offsets);
  term.checkpoints = new Checkpoints(generation, await settlePlaces(context, generation, topics, places));
}

/** True if there were any. One that this member owns only part of is left for the next assignment. */
export async function recoverOpenBlocks(term: Term): Promise<boolean> {
  const { kafka, stream } = term.context;
  if (!term.checkpoints.all.some(({ intent }) => intent)) return false;
  const owned = new Set(term.generation.assigned.map(partitionKey));
  const subscribed = new Set(term.topics.map(({ name }) => name));
  const offsets = (await kafka.committedOffsets(stream.group)).filter(({ topic }) => subscribed.has(topic));
  for (const intent of openIntents(offsets)) {
    if (intent.parts.every((part) => owned.has(partitionKey(part)))) await recover(term, intent);
  }
  return true;
}
