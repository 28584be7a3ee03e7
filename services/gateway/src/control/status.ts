import { Fault, type Hold, partitionKey, type TopicPartition } from '@viewgate/core';
import { fromCommit, openIntents } from '@viewgate/delivery';
import type { StreamContext } from '../context.ts';
import { holdOf } from '../health.ts';
import { readPostedHolds } from '../hold-notice.ts';
import { findPlaces, lostPlace, offsetGap } from '../places.ts';
import { incompleteIntent } from '../recover.ts';
import { takeOverFault } from '../take-over.ts';
import { partitionsOf, readTopics } from '../topics.ts';

export interface PartitionStatus extends TopicPartition {
  /** Null until the stream has read the partition. */
  readonly committed: number | null;
  readonly earliest: number;
  readonly end: number;
  readonly lag: number;
}

export interface StreamStatus {
  readonly stream: string;
  readonly state: 'running' | 'stopped' | 'paused' | 'held';
  /** A held stream may be paused too. */
  readonly isPaused: boolean;
  readonly members: number;
  readonly lag: number;
  readonly holds: readonly Hold[];
  readonly openBlocks: readonly { readonly block: string; readonly time: number; readonly records: number }[];
  readonly tables: readonly { readonly table: string; readonly views: number }[];
  /** What running members have chosen by themselves, and why. */
  readonly choices: readonly string[];
  readonly partitions: readonly PartitionStatus[];
}

/** The whole group's state, from Kafka and ClickHouse alone, so it works with no gateway running. `signal` ends the wait for ClickHouse. */
export async function readStatus(context: StreamContext & { readonly signal?: AbortSignal }): Promise<StreamStatus> {
  const { stream, pipeline, store, signal } = context;
  const holds: Hold[] = [];
  const asHold = (error: unknown): undefined => {
    if (!(error instanceof Fault)) throw error;
    holds.push(holdOf(error));
  };
  const [layout, group] = await Promise.all([
    pipeline.readLayout(signal).catch(asHold),
    readGroup(context, holds).catch(asHold),
  ]);
  if (group && (await store.topic.exists())) await store.topic.verify().catch(asHold);
  if (group) holds.push(...(await readPostedHolds(context)));

  const { members = 0, partitions = [], openBlocks = [], isPaused = false, choices = [] } = group ?? {};
  const distinct = holds.filter((hold, index) => holds.findIndex(({ code }) => code === hold.code) === index);
  return {
    stream: stream.name,
    state: distinct.length > 0 ? 'held' : isPaused ? 'paused' : members > 0 ? 'running' : 'stopped',
    isPaused,
    members,
    lag: partitions.reduce((sum, { lag }) => sum + lag, 0),
    holds: distinct,
    openBlocks,
    tables: Array.from(layout?.graphs ?? [], ([table, graph]) => ({
      table,
      views: graph.views.length,
    })),
    choices: members > 0 ? choices : [],
    partitions,
  };
}

type GroupStatus = Pick<StreamStatus, 'members' | 'partitions' | 'openBlocks' | 'choices' | 'isPaused'>;

async function readGroup(context: StreamContext, holds: Hold[]): Promise<GroupStatus> {
  const { kafka, stream } = context;
  const topics = await readTopics(context);
  const all = partitionsOf(topics);
  const offsets = (await kafka.committedOffsets(stream.group)).filter(({ topic }) =>
    topics.some(({ name }) => name === topic),
  );
  const [members, places, starts, ends] = await Promise.all([
    kafka.groupMembers(stream.group),
    findPlaces(context, topics, all, offsets),
    kafka.listOffsets(all, 'earliest'),
    kafka.listOffsets(all, 'latest'),
  ]);
  const [committedAt, startAt] = [offsets, starts].map(
    (list) => new Map(list.map((at) => [partitionKey(at), at.offset])),
  );
  const partitions = ends.map(({ topic, partition, offset: end }): PartitionStatus => {
    const committed = committedAt?.get(partitionKey({ topic, partition })) ?? null;
    const earliest = startAt?.get(partitionKey({ topic, partition })) ?? 0;
    return { topic, partition, committed, earliest, end, lag: Math.max(0, end - Math.max(committed ?? 0, earliest)) };
  });

  const checkpoints = offsets.flatMap((offset) => fromCommit(offset) ?? []);
  const intents = openIntents(offsets);
  holds.push(...checkpoints.flatMap(({ hold }) => hold ?? []));
  const faults = [
    lostPlace(places),
    await takeOverFault(context, topics),
    ...intents.map((intent) => (intent.progress ? undefined : incompleteIntent(intent))),
    ...partitions.map(({ committed, earliest, end, ...partition }) =>
      committed !== null && (committed < earliest || committed > end)
        ? offsetGap({ ...partition, offset: committed }, earliest, end)
        : undefined,
    ),
  ];
  holds.push(...faults.flatMap((fault) => (fault ? holdOf(fault) : [])));

  const openBlocks = intents.map(({ block, time, parts }) => ({
    block,
    time,
    records: parts.reduce((sum, { intent }) => sum + intent.records, 0),
  }));
  const choices = [...new Set(checkpoints.flatMap((checkpoint) => checkpoint.choices ?? []))];
  return {
    members: members.length,
    choices,
    partitions,
    openBlocks,
    isPaused: checkpoints.some(({ paused }) => paused),
  };
}
