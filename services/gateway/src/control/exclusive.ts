import { Fault, pause } from '@viewgate/core';
import type { StreamContext } from '../context.ts';
import { Health } from '../health.ts';
import { Membership } from '../membership.ts';
import { Term } from '../term.ts';
import { readTopics } from '../topics.ts';

/**
 * Runs `work` as the owner of all the stream's partitions. Running gateways finish their blocks and stand aside until it
 * ends. If a member joins or leaves meanwhile, the group waits a minute for `work`, so keep it short; `confirm` on the
 * term's generation proves that the stream is still ours. Faults are thrown at once, not retried.
 */
export async function withExclusiveStream<T>(context: StreamContext, work: (term: Term) => Promise<T>): Promise<T> {
  const membership = new Membership(context, 'exclusive');
  try {
    const topics = await readTopics(context);
    for (let tries = 0; tries < 20; tries++) {
      const generation = await membership.join(topics);
      if (generation.assigned.length === 0) {
        await pause(500);
        continue;
      }
      const term = new Term(context, new Health(context.report), generation, topics, AbortSignal.abort());
      return await work(term).finally(() => term.dispose());
    }
    throw new Fault(
      'passing',
      'stream-busy',
      `Another command has the stream ${context.stream.name}.`,
      'Try again when it has ended.',
    );
  } finally {
    await membership.leave();
  }
}
