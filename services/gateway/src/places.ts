import { Fault, type Position, partitionKey, shortHash, type TopicPartition } from '@viewgate/core';
import { type Checkpoint, fromCommit, toCommit } from '@viewgate/delivery';
import type { CommittedOffset, Generation, TopicInfo } from '@viewgate/kafka';
import type { StreamContext } from './context.ts';
import { requireTakenOver } from './take-over.ts';

/** Where the stream stands in one partition. */
export type Place = TopicPartition &
  (
    | { readonly kind: 'known'; readonly checkpoint: Checkpoint }
    /** Something else committed it: a reset, or the sink that viewgate replaces. */
    | { readonly kind: 'foreign'; readonly offset: number }
    | { readonly kind: 'new' }
    | { readonly kind: 'lost'; readonly isNewTopic: boolean }
  );

/** Says that the stream has read these partitions. Kafka forgets an idle group's offsets, and those of a deleted topic. */
interface Marker {
  readonly topic: string;
  readonly topicId: string;
  readonly partitions: readonly number[];
}

const markerPrefix = (group: string): string => `place:${group}:`;
const idOf = (topics: readonly TopicInfo[], topic: string): string =>
  topics.find(({ name }) => name === topic)?.id ?? '';

export async function findPlaces(
  { notes, stream, store }: StreamContext,
  topics: readonly TopicInfo[],
  partitions: readonly TopicPartition[],
  offsets: readonly CommittedOffset[],
): Promise<Place[]> {
  const committed = new Map(offsets.map((offset) => [partitionKey(offset), offset]));
  const needsMarkers =
    partitions.some((partition) => !committed.has(partitionKey(partition))) && (await store.topic.exists());
  const markers = needsMarkers ? [...(await notes.read<Marker>(markerPrefix(stream.group))).values()] : [];

  return partitions.map(({ topic, partition }): Place => {
    const topicId = idOf(topics, topic);
    const commit = committed.get(partitionKey({ topic, partition }));
    const checkpoint = commit && fromCommit(commit);
    if (checkpoint?.topicId === topicId) return { topic, partition, kind: 'known', checkpoint };
    if (checkpoint) return { topic, partition, kind: 'lost', isNewTopic: true };
    if (commit) return { topic, partition, kind: 'foreign', offset: commit.offset };
    const seen = markers.filter((marker) => marker.topic === topic && marker.partitions.includes(partition));
    if (seen.length === 0) return { topic, partition, kind: 'new' };
    return { topic, partition, kind: 'lost', isNewTopic: seen.every((marker) => marker.topicId !== topicId) };
  });
}

export function lostPlace(places: readonly Place[]): Fault | undefined {
  const lost = places.find((place) => place.kind === 'lost');
  if (!lost) return undefined;
  return lost.isNewTopic
    ? new Fault(
        'judgement',
        'topic-recreated',
        `The topic ${lost.topic} was deleted and made again. Records that the old one held and viewgate had not read are a gap, and the new one reuses its offsets.`,
        'Run `viewgate resume --skip` to accept the gap and read the new topic from its start.',
      )
    : new Fault(
        'judgement',
        'offsets-lost',
        `The group has read ${partitionKey(lost)} before, but its committed offset has expired or was deleted.`,
        'Run `viewgate resume --resend` to read from the start, which inserts old rows again, or `--skip` to start at the end, which leaves a gap. Or choose the place with `viewgate seek`.',
      );
}

export function offsetGap(position: Position, earliest: number, latest: number): Fault {
  const { offset } = position;
  const what =
    offset < earliest
      ? `offsets ${offset} to ${earliest - 1} were deleted before viewgate read them`
      : `the stream stands at offset ${offset}, but the log was cut back to ${latest}`;
  const fix = 'Run `viewgate resume --skip` to accept the gap and go on with the records that are there.';
  return new Fault('judgement', 'offset-gap', `${partitionKey(position)} has a gap: ${what}.`, fix);
}

/** Gives every place a checkpoint. A new partition starts at its earliest offset. */
export async function settlePlaces(
  context: StreamContext,
  generation: Generation,
  topics: readonly TopicInfo[],
  places: readonly Place[],
): Promise<Checkpoint[]> {
  const { kafka, notes, stream } = context;
  const lost = lostPlace(places);
  if (lost) throw lost;
  await requireTakenOver(context, topics);
  const fresh = places.filter(({ kind }) => kind === 'new');
  const starts = fresh.length > 0 ? await kafka.listOffsets(fresh, 'earliest') : [];
  // The offset, then the marker, then our own metadata: a crash anywhere leaves a foreign offset, which is settled again.
  if (starts.length > 0) await generation.commit(starts.map((start) => ({ ...start, metadata: '' })));
  const adopted = [...starts, ...places.filter((place) => place.kind === 'foreign')].map(
    ({ topic, partition, offset }): Checkpoint => ({ topic, partition, offset, topicId: idOf(topics, topic) }),
  );
  for (const { name: topic, id: topicId } of topics) {
    const partitions = adopted.flatMap((checkpoint) => (checkpoint.topic === topic ? checkpoint.partition : []));
    if (partitions.length === 0) continue;
    const name = markerPrefix(stream.group) + shortHash([topic, topicId, ...partitions], 16);
    await notes.put(name, { topic, topicId, partitions } satisfies Marker);
  }
  if (adopted.length > 0) await generation.commit(adopted.map(toCommit));
  return [...places.flatMap((place) => (place.kind === 'known' ? place.checkpoint : [])), ...adopted];
}
