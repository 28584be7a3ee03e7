import { partitionKey, type TopicPartition } from '@viewgate/core';
import { openIntents } from '@viewgate/delivery';
import type { Generation, GroupMember, Subscription, TopicInfo } from '@viewgate/kafka';
import { assignPartitions, type Claim } from './assignor.ts';
import type { StreamContext } from './context.ts';
import { partitionsOf, readTopics } from './topics.ts';

/** How long the group waits for a member to finish its block. */
const REBALANCE_TIMEOUT_MS = 60_000;
/** A rebalance lasts until every member has heard of it, but the heartbeats of many streams would keep an idle thread busy. */
const SHORTEST_HEARTBEAT_MS = 500;
const HEARTBEATS_A_SECOND = 30;

function claimOf({ memberId, userData }: Subscription): Claim {
  const isOurs = userData.toString('latin1', 0, 9) === '{"owned":';
  return { owned: [], isExclusive: false, ...(isOurs && JSON.parse(userData.toString())), memberId };
}

/** Which thread of which process a member is. */
export interface Seat {
  /** Random, and the same for all its threads. */
  readonly process: string;
  /** The main thread is 0. */
  readonly worker: number;
  /** The most that the process may run. */
  readonly workers: number;
  /** It comes and goes with the load, so the group must not keep a place for it. */
  readonly isOnDemand: boolean;
}

function instanceIdOf({ config }: StreamContext, { worker, isOnDemand }: Seat): string | undefined {
  const id = config.kafka.instance_id;
  if (id === undefined || isOnDemand) return undefined;
  return worker === 0 ? id : `${id}.worker-${worker}`;
}

/** Each stream prefers another thread, so that streams with one partition do not all land on the same. */
function preferenceOf({ config, stream }: StreamContext, { process, worker, workers }: Seat): Claim['preference'] {
  const home = config.streams.indexOf(stream) % workers;
  return { process, rank: (worker - home + workers) % workers };
}

/** One thread's place in a stream's consumer group, or that of a command that needs the stream to itself. */
export class Membership {
  private readonly member: GroupMember;
  private readonly role: Pick<Claim, 'isExclusive' | 'preference'>;
  private owned: string[] = [];
  private last?: Generation;

  constructor(
    private readonly context: StreamContext,
    seat: Seat | 'exclusive',
  ) {
    const { kafka, stream, config } = context;
    const isExclusive = seat === 'exclusive';
    this.role = { isExclusive, preference: isExclusive ? undefined : preferenceOf(context, seat) };
    this.member = kafka.groupMember({
      groupId: stream.group,
      instanceId: isExclusive ? undefined : instanceIdOf(context, seat),
      sessionTimeoutMs: config.kafka.session_timeout,
      rebalanceTimeoutMs: Math.max(REBALANCE_TIMEOUT_MS, config.kafka.session_timeout),
      heartbeatMs: Math.max(SHORTEST_HEARTBEAT_MS, (1000 * config.streams.length) / HEARTBEATS_A_SECOND),
      assign: async (members) => {
        const [topics, offsets] = await Promise.all([readTopics(context), kafka.committedOffsets(stream.group)]);
        const blocks = openIntents(offsets).map(({ parts }) => parts);
        return this.assign(members.map(claimOf), topics, blocks);
      },
    });
  }

  async join(topics: readonly TopicInfo[], signal?: AbortSignal): Promise<Generation> {
    const claim = Buffer.from(JSON.stringify({ owned: this.owned, ...this.role }));
    const names = topics.map(({ name }) => name);
    const generation = await this.member.join(names, claim, signal);
    if (generation.assigned.length > 0) this.owned = generation.assigned.map(partitionKey);
    // Loading the filter again takes seconds, and only another owner can have put it out of date.
    if (!continues(generation, this.last)) this.context.pipeline.deduplicator?.forget();
    this.last = generation;
    // The topics or the config may have changed while the member was away.
    return generation.isInherited && !(await this.isSettled(topics)) ? this.join(topics, signal) : generation;
  }

  /** Whether a rebalance would leave every partition where it is, once no block is open. */
  async isSettled(topics: readonly TopicInfo[]): Promise<boolean> {
    const members = await this.context.kafka.groupMembers(this.context.stream.group);
    const claims = members.map((member) => ({ ...claimOf(member), owned: member.assigned.map(partitionKey) }));
    if (claims.length === 0) return false;
    const assigned = this.assign(claims, topics, []);
    const spell = (keys: readonly string[] = []): string => keys.toSorted().join();
    return claims.every(({ memberId, owned }) => spell(assigned.get(memberId)?.map(partitionKey)) === spell(owned));
  }

  leave(): Promise<void> {
    return this.member.leave();
  }

  private assign(
    claims: readonly Claim[],
    topics: readonly TopicInfo[],
    openBlocks: readonly (readonly TopicPartition[])[],
  ): Map<string, TopicPartition[]> {
    const { dedupe } = this.context.stream;
    const partitions = partitionsOf(topics);
    // Only one member can tell a key's first record from its repeats, unless they all share a partition.
    return assignPartitions(claims, partitions, dedupe && !dedupe.partitioned_by_key ? [partitions] : openBlocks);
  }
}

/** Whether nobody else can have owned any of a generation's partitions since the last one. */
function continues({ memberId, generationId, assigned }: Generation, last: Generation | undefined): boolean {
  if (last?.memberId !== memberId || last.generationId + 1 !== generationId || assigned.length === 0) return false;
  const owned = new Set(last.assigned.map(partitionKey));
  return assigned.every((partition) => owned.has(partitionKey(partition)));
}
