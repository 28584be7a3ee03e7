import { type Config, pause, type StreamConfig } from '@viewgate/core';
import type { Generation, KafkaClient } from '@viewgate/kafka';

const LONGEST_WAIT_MS = 6 * 3_600_000;

/** Runs `work` as the only process that changes the stream's letters. */
export function withLetterLock<T>(
  kafka: KafkaClient,
  config: Config,
  stream: StreamConfig,
  work: (lock: Generation) => Promise<T>,
): Promise<T> {
  return withGroupLock(kafka, config, { groupId: `${stream.group}:replay`, topic: stream.dead_letter_topic }, work);
}

/**
 * The lock is a consumer group whose owner does not answer a rebalance, so a newcomer's join waits until the owner leaves
 * or its session times out.
 */
export async function withGroupLock<T>(
  kafka: KafkaClient,
  config: Config,
  { groupId, topic }: { readonly groupId: string; readonly topic: string },
  work: (lock: Generation) => Promise<T>,
): Promise<T> {
  const token = { topic, partition: 0 };
  const member = kafka.groupMember({
    groupId,
    sessionTimeoutMs: config.kafka.session_timeout,
    rebalanceTimeoutMs: LONGEST_WAIT_MS,
    assign: async (members) => new Map(members.map(({ memberId }, index) => [memberId, index === 0 ? [token] : []])),
  });
  try {
    for (;;) {
      const generation = await member.join([token.topic]);
      if (generation.assigned.length > 0) return await work(generation);
      // The winner needs a moment to learn that it won, before the next join starts another round.
      await pause(250);
    }
  } finally {
    await member.leave();
  }
}
