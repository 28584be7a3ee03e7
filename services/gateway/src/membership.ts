import { partitionKey } from '@viewgate/core';
import { openIntents } from '@viewgate/delivery';
import type { Generation, GroupMember, Subscription, TopicInfo } from '@viewgate/kafka';
import { assignPartitions, type Claim } from './assignor.ts';
import type { StreamContext } from './context.ts';
import { partitionsOf, readTopics } from './topics.ts';

/** How long the group waits for a member to finish its block. */
const REBALANCE_TIMEOUT_MS = 60_000;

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
  private owned: string[] = [];
  private readonly role: Pick<Claim, 'isExclusive' | 'preference'>;

  constructor(context: StreamContext, seat: Seat | 'exclusive') {
    const isExclusive = seat === 'exclusive';
    this.role = { isExclusive, preference: isExclusive ? undefined : preferenceOf(context, seat) };
    const { kafka, stream, config } = context;
    this.member = kafka.groupMember({
      groupId: stream.group,
      instanceId: isExclusive ? undefined : instanceIdOf(context, seat),
      sessionTimeoutMs: config.kafka.session_timeout,
      rebalanceTimeoutMs: Math.max(REBALANCE_TIMEOUT_MS, config.kafka.session_timeout),
      async assign(members) {
        const [topics, offsets] = await Promise.all([readTopics(context), kafka.committedOffsets(stream.group)]);
        const partitions = partitionsOf(topics);
        // Only one member can tell a key's first record from its repeats, unless they all share a partition.
        const isOneBundle = stream.dedupe !== undefined && !stream.dedupe.partitioned_by_key;
        const bundles = isOneBundle ? [partitions] : openIntents(offsets).map(({ parts }) => parts);
        return assignPartitions(members.map(claimOf), partitions, bundles);
      },
    });
  }

  async join(topics: readonly TopicInfo[], signal?: AbortSignal): Promise<Generation> {
    const claim = Buffer.from(JSON.stringify({ owned: this.owned, ...this.role }));
    const generation = await this.member.join(
      topics.map(({ name }) => name),
      claim,
      signal,
    );
    if (generation.assigned.length > 0) this.owned = generation.assigned.map(partitionKey);
    return generation;
  }

  leave(): Promise<void> {
    return this.member.leave();
  }
}
