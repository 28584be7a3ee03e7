import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, type Hold } from '@viewgate/core';
import type { StreamContext } from './context.ts';
import { type Health, isSerious } from './health.ts';

const REPEAT_MS = 5_000;
/** An older notice is that of a process that was killed. */
const FRESH_MS = 30_000;
/** A flood of letters must not make `status` slow. */
const MOST_RECORDS_READ = 10_000;
const LAST_WORD_MS = 1_000;

const noteName = ({ stream }: StreamContext): string => `hold:${stream.group}:`;

/**
 * A member that cannot join its group, or has no offsets yet, cannot tell `status` of a hold in a commit. So while one
 * lasts, it repeats a notice in the dead-letter topic. Gives a function that takes the notice down for good.
 */
export function postHolds(context: StreamContext, health: Health): () => Promise<void> {
  let postedAt = 0;
  let writing: Promise<void> = Promise.resolve();
  let latest: Hold | undefined;
  const write = async (hold: Hold | undefined): Promise<void> => {
    if (hold !== latest || !(await context.store.topic.exists())) return;
    await (hold ? context.notes.put(noteName(context), hold) : context.notes.remove(noteName(context)));
  };
  const post = (hold: Hold | undefined): void => {
    if (hold ? Date.now() - postedAt < REPEAT_MS : postedAt === 0) return;
    postedAt = hold ? Date.now() : 0;
    latest = hold;
    // If Kafka cannot be reached, `status` says so by itself.
    writing = writing.then(() => write(hold)).catch(() => undefined);
  };
  const stopListening = health.listen(() => {
    const hold = health.holdIn('group') ?? health.holdIn('set-up');
    // One that needs a person shows in the offsets, and must be gone from `status` as soon as `resume` has released it.
    post(hold && hold.kind !== 'judgement' && isSerious(hold) ? hold : undefined);
  });
  return async () => {
    stopListening();
    post(undefined);
    await Promise.race([writing, sleep(LAST_WORD_MS, undefined, { ref: false })]);
  };
}

export async function readPostedHolds(context: StreamContext): Promise<Hold[]> {
  const { store, notes } = context;
  try {
    if (!(await store.topic.exists())) return [];
    const [fresh, end] = await Promise.all([
      store.topic.offsetAt(Date.now() - FRESH_MS),
      store.topic.offsetAt('latest'),
    ]);
    return [...(await notes.read<Hold>(noteName(context), [Math.max(fresh, end - MOST_RECORDS_READ), end])).values()];
  } catch (error) {
    if (error instanceof Fault) return [];
    throw error;
  }
}
