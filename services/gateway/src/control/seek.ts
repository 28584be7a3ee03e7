import { Fault, type Position, partitionKey, type TopicPartition, UsageError } from '@viewgate/core';
import { type Checkpoint, readLedgerHorizon, toCommit } from '@viewgate/delivery';
import type { CommittedOffset, TopicInfo } from '@viewgate/kafka';
import { Checkpoints } from '../checkpoints.ts';
import type { StreamContext } from '../context.ts';
import { recoverOpenBlocks } from '../lane.ts';
import { findPlaces, type Place } from '../places.ts';
import { partitionsOf, readTopics } from '../topics.ts';
import { withExclusiveStream } from './exclusive.ts';

export interface Seek {
  readonly to: 'earliest' | 'latest' | { readonly offset: number } | { readonly time: number };
  readonly topic?: string;
  readonly partition?: number;
}

/** The counts are of offsets, which is more than the records where there are transactions or compaction. */
export interface Move extends TopicPartition {
  /** Null if the stream has lost its place there. */
  readonly from: number | null;
  readonly to: number;
  readonly readAgain: number;
  readonly passedOver: number;
}

export interface SeekPlan {
  readonly moves: readonly Move[];
  /** With dedupe: some of the records to read again are older than what the ledger still knows. */
  readonly outrunsLedger: boolean;
}

/** What a seek would do now. It disturbs no gateway, so the stream may move on meanwhile. */
export async function previewSeek(context: StreamContext, seek: Seek): Promise<SeekPlan> {
  const topics = await readTopics(context);
  return planSeek(context, seek, await placesOf(context, topics, choosePartitions(topics, seek)));
}

/** Finishes the open blocks, tells `announce` exactly what it will do, and then does it. */
export async function seekStream(
  context: StreamContext,
  seek: Seek,
  announce: (plan: SeekPlan) => void,
): Promise<SeekPlan> {
  // A mistake should be refused before it costs the group a rebalance.
  await previewSeek(context, seek);
  return withExclusiveStream(context, async (term) => {
    const { generation, topics } = term;
    const known = (await placesOf(context, topics, generation.assigned)).filter((place) => place.kind === 'known');
    term.checkpoints = new Checkpoints(
      generation,
      known.map(({ checkpoint }) => checkpoint),
    );
    await recoverOpenBlocks(term).catch((error: unknown) => {
      if (!(error instanceof Fault)) throw error;
      const message = `Nothing was moved, because an open block cannot be finished: ${error.message}`;
      throw new Fault(error.kind, error.code, message, error.fix);
    });

    const places = await placesOf(context, topics, choosePartitions(topics, seek));
    const plan = await planSeek(context, seek, places);
    announce(plan);
    const moves = new Map(plan.moves.map((move) => [partitionKey(move), move]));
    await generation.commit(places.flatMap((place) => commitOf(place, moves.get(partitionKey(place))) ?? []));
    return plan;
  });
}

async function placesOf(
  context: StreamContext,
  topics: readonly TopicInfo[],
  partitions: readonly TopicPartition[],
): Promise<Place[]> {
  return findPlaces(context, topics, partitions, await context.kafka.committedOffsets(context.stream.group));
}

function choosePartitions(topics: readonly TopicInfo[], { to, topic, partition }: Seek): TopicPartition[] {
  const chosen = partitionsOf(topics).filter(
    (each) => each.topic === (topic ?? each.topic) && each.partition === (partition ?? each.partition),
  );
  const known = topics.map(({ name, partitions }) => `${name} (partitions 0 to ${partitions - 1})`).join(', ');
  if (chosen.length === 0) throw new UsageError(`The stream has no such topic or partition. It reads ${known}.`);
  if (chosen.length > 1 && typeof to === 'object' && 'offset' in to) {
    const options = topics.length > 1 ? '--topic and --partition' : '--partition';
    throw new UsageError(`An offset belongs to one partition: name it with ${options}. The stream reads ${known}.`);
  }
  return chosen;
}

async function planSeek(context: StreamContext, { to: target }: Seek, places: readonly Place[]): Promise<SeekPlan> {
  const offsetsAt = async (at: 'earliest' | 'latest' | number): Promise<(partition: TopicPartition) => number> => {
    const found = await context.kafka.listOffsets(places, at);
    const offsets = new Map(found.map((position) => [partitionKey(position), position.offset]));
    return (partition) => offsets.get(partitionKey(partition)) ?? 0;
  };
  const targetIn =
    typeof target === 'object' && 'offset' in target
      ? (): number => target.offset
      : await offsetsAt(typeof target === 'object' ? target.time : target);
  const [startOf, endOf] = await Promise.all([offsetsAt('earliest'), offsetsAt('latest')]);

  const moves = places.flatMap((place): Move | [] => {
    const [to, start, end] = [targetIn(place), startOf(place), endOf(place)];
    if (typeof target === 'object' && 'offset' in target && (to < start || to > end))
      throw new UsageError(`${partitionKey(place)} starts at offset ${start} and ends at ${end}, so it has no ${to}.`);
    const from = offsetOf(place, start);
    if (from === to) return [];
    // Where the place is lost, any record may have been read, and any may not.
    const [readUpTo, unreadFrom] = from === null ? [end, start] : [Math.min(from, end), Math.max(from, start)];
    const counts = { readAgain: Math.max(0, readUpTo - to), passedOver: Math.max(0, to - unreadFrom) };
    return { topic: place.topic, partition: place.partition, from, to, ...counts };
  });

  const again = moves.filter(({ readAgain }) => readAgain > 0);
  const mayHaveLedger = again.length > 0 && (await context.store.topic.exists());
  const horizon = mayHaveLedger ? await readLedgerHorizon(context.notes, context.stream) : undefined;
  const firstKnownIn = horizon === undefined ? undefined : await offsetsAt(horizon + 1);
  return { moves, outrunsLedger: again.some((move) => move.to < (firstKnownIn?.(move) ?? 0)) };
}

function offsetOf(place: Place, earliest: number): number | null {
  if (place.kind === 'known') return place.checkpoint.offset;
  return place.kind === 'foreign' ? place.offset : place.kind === 'new' ? earliest : null;
}

function commitOf(place: Place, move: Move | undefined): CommittedOffset | undefined {
  if (!move) return undefined;
  const position: Position = { topic: move.topic, partition: move.partition, offset: move.to };
  // The next owner adopts an offset that has no metadata, and notes that the stream has read the partition.
  if (place.kind !== 'known') return { ...position, metadata: '' };
  const { first, hold, offset, ...rest }: Checkpoint = place.checkpoint;
  // An audit looks for every record from `first` on, so after a skip it must start again.
  const isUnbroken = first !== undefined && first.offset <= move.to && move.to < offset;
  return toCommit({ ...rest, ...position, first: isUnbroken ? first : undefined });
}
