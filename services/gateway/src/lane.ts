import { once } from 'node:events';
import { type Position, partitionKey, pause } from '@viewgate/core';
import { type Layout, openIntents } from '@viewgate/delivery';
import { Checkpoints } from './checkpoints.ts';
import { Filler } from './filler.ts';
import { Interrupted } from './health.ts';
import { findPlaces, settlePlaces } from './places.ts';
import { recover } from './recover.ts';
import { Shipment } from './shipment.ts';
import type { Term } from './term.ts';

const TOPIC_WATCH_MS = 10_000;

/** One generation's work: recover what was left open, or else fill and ship blocks. Returning means joining again. */
export async function runLane(term: Term, flushAt?: readonly Position[]): Promise<void> {
  const { health, context, generation } = term;
  const layout = await term.persist('set-up', async () => {
    if (!(await context.store.topic.exists())) await context.store.topic.create();
    const [layout] = await Promise.all([context.pipeline.readLayout(term.abandoned), context.store.topic.verify()]);
    await takePlaces(term);
    return layout;
  });
  health.isStarted = true;
  health.isPaused = term.checkpoints.all.some(({ paused }) => paused);
  // The assignor kept each open block together, perhaps at the cost of balance.
  if (await recoverOpenBlocks(term)) return;

  for (const activity of ['fetch', 'decode', 'deliver'] as const) health.clear(activity);
  await term.checkpoints.publish(undefined);
  if (generation.assigned.length > 0 && !health.isPaused) await consume(term, layout, flushAt);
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

async function consume(term: Term, first: Layout, flushAt?: readonly Position[]): Promise<void> {
  let layout = first;
  const filler = new Filler(term, { decoder: () => layout.decoder, flushAt });
  const failures: unknown[] = [];
  const guarded = (work: Promise<void>): Promise<void> =>
    work.catch((error: unknown) => {
      failures.push(error);
      term.end();
    });

  let shipping = Promise.resolve();
  const fillAndShip = async (): Promise<void> => {
    for (let block = await filler.fill(shipping); block; block = await filler.fill(shipping)) {
      await shipping;
      if (term.ending.aborted) return block.release();
      shipping = guarded(new Shipment(term, block, (latest) => (layout = latest)).ship());
    }
  };
  const watch = async (): Promise<void> => {
    for (await pause(TOPIC_WATCH_MS, term.ending); !term.ending.aborted; await pause(TOPIC_WATCH_MS, term.ending)) {
      await term.watchTopics();
    }
  };
  await Promise.all([guarded(filler.intake.run()), guarded(watch()), guarded(fillAndShip())]);
  await shipping;
  if (failures.length > 0) throw failures.find((error) => !(error instanceof Interrupted)) ?? failures[0];
}
