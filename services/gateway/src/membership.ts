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

/** This process's place in a stream's consumer group. */
export class Membership {
  private readonly member: GroupMember;
  private owned: string[] = [];

  constructor(
    context: StreamContext,
    private readonly isExclusive = false,
  ) {
    const { kafka, stream, config } = context;
    this.member = kafka.groupMember({
      groupId: stream.group,
      instanceId: isExclusive ? undefined : config.kafka.instance_id,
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
    const claim = Buffer.from(JSON.stringify({ owned: this.owned, isExclusive: this.isExclusive }));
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
