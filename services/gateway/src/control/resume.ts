import { type Position, partitionKey, UsageError } from '@viewgate/core';
import { type Checkpoint, type OpenIntent, openIntents, toCommit } from '@viewgate/delivery';
import type { CommittedOffset } from '@viewgate/kafka';
import type { StreamContext } from '../context.ts';
import { takePlaces } from '../lane.ts';
import { findPlaces } from '../places.ts';
import type { Term } from '../term.ts';
import { withExclusiveStream } from './exclusive.ts';
import { readStatus } from './status.ts';

/** What a person decided: risk doubled rows, or risk missing ones. */
export type Verdict = 'resend' | 'skip';

/** Stops every member of the group from reading, until `resumeStream`. It outlasts restarts. */
export function pauseStream(context: StreamContext): Promise<void> {
  return withExclusiveStream(context, async (term) => {
    await takePlaces(term);
    await term.checkpoints.update(() => term.checkpoints.all.map((checkpoint) => ({ ...checkpoint, paused: true })));
  });
}

/** Ends a pause, and releases the holds that need a person. Returns what it did, in sentences. */
export async function resumeStream(context: StreamContext, verdict?: Verdict): Promise<string[]> {
  const { holds, state } = await readStatus(context);
  const doubt = holds.find(({ kind }) => kind === 'judgement');
  if (doubt && !verdict) throw new UsageError(`${context.stream.name}: ${doubt.message} ${doubt.fix}`);
  if (!doubt && state !== 'paused' && state !== 'held') return [];

  return withExclusiveStream(context, async (term) => {
    const done = verdict ? [...(await releaseIntents(term, verdict)), ...(await releasePlaces(term, verdict))] : [];
    await takePlaces(term);
    const { checkpoints } = term;
    if (checkpoints.all.some(({ paused }) => paused)) done.push('Ended the pause.');
    await checkpoints.update(() =>
      checkpoints.all.map(({ paused, hold, ...checkpoint }) => ({
        ...checkpoint,
        hold: hold?.kind === 'judgement' ? undefined : hold,
      })),
    );
    return done;
  });
}

async function ownOffsets({ context, topics }: Term): Promise<CommittedOffset[]> {
  const offsets = await context.kafka.committedOffsets(context.stream.group);
  return offsets.filter(({ topic }) => topics.some(({ name }) => name === topic));
}

async function releaseIntents(term: Term, verdict: Verdict): Promise<string[]> {
  const needsPerson = ({ progress, parts }: OpenIntent): boolean =>
    !progress || parts.some(({ hold }) => hold?.kind === 'judgement');
  const done: string[] = [];
  for (const { block, parts } of openIntents(await ownOffsets(term)).filter(needsPerson)) {
    const known = parts.find(({ intent }) => intent.progress)?.intent.progress;
    const progress = { routing: '', begun: {}, facts: [], ...known, forced: true };
    const released = parts.map(({ intent, ...part }, index): Checkpoint => {
      if (verdict === 'skip') return { ...part, offset: intent.end };
      return { ...part, intent: { ...intent, partitions: parts.length, progress: index === 0 ? progress : undefined } };
    });
    await term.generation.commit(released.map(toCommit));
    const ranges = parts.map((part) => `${partitionKey(part)} ${part.offset} to ${part.intent.end - 1}`).join(', ');
    done.push(`${verdict === 'skip' ? 'Skipped' : 'Will send again'} the block ${block} (${ranges}).`);
  }
  return done;
}

async function releasePlaces(term: Term, verdict: Verdict): Promise<string[]> {
  const { context, generation, topics } = term;
  const { kafka } = context;
  const places = await findPlaces(context, topics, generation.assigned, await ownOffsets(term));
  const [starts, ends] = await Promise.all([
    kafka.listOffsets(places, 'earliest'),
    kafka.listOffsets(places, 'latest'),
  ]);
  const [startAt, endAt] = [starts, ends].map(
    (list) => new Map(list.map((position) => [partitionKey(position), position])),
  );

  const moved = places.flatMap((place): Position | [] => {
    const [start, end] = [startAt?.get(partitionKey(place)), endAt?.get(partitionKey(place))];
    if (!start || !end || place.kind === 'new' || (place.kind === 'known' && place.checkpoint.intent)) return [];
    if (place.kind === 'lost') return place.isNewTopic || verdict === 'resend' ? start : end;
    const offset = place.kind === 'known' ? place.checkpoint.offset : place.offset;
    return offset < start.offset ? start : offset > end.offset ? end : [];
  });
  if (moved.length > 0) await generation.commit(moved.map((position) => ({ ...position, metadata: '' })));
  return moved.map((position) => `Moved ${partitionKey(position)} to offset ${position.offset}.`);
}
