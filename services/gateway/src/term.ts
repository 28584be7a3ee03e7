import { Fault, type Hold } from '@viewgate/core';
import type { Generation, TopicInfo } from '@viewgate/kafka';
import { Checkpoints } from './checkpoints.ts';
import type { StreamContext } from './context.ts';
import type { Activity, Health } from './health.ts';
import { takeOverFault } from './take-over.ts';
import { readTopics } from './topics.ts';

/** Work that goes on this long into a rebalance is dropped, so that the member is back before the group evicts it. */
const GRACE_MS = 20_000;
/** The group waits for its slowest member, so a block that is not sealed this long into a rebalance is dropped. */
const LAST_SEAL_MS = 1_000;

/** State that lives as long as one assignment. */
export class Term {
  /** Decode no more. A rebalance begins with this, so that the block that is filling can still go. */
  readonly closing: AbortSignal;
  /** Start nothing new: a rebalance is due, the process is stopping, or the term cannot go on. */
  readonly ending: AbortSignal;
  /** Drop even the block in flight. Its intent stays open for the next owner. */
  readonly abandoned: AbortSignal;
  checkpoints: Checkpoints;
  hasBlocksToFinish = false;
  private readonly closer = new AbortController();
  private readonly ender = new AbortController();
  private readonly abandoner = new AbortController();
  private readonly listening = new AbortController();
  private readonly timers: NodeJS.Timeout[] = [];

  constructor(
    readonly context: StreamContext,
    readonly health: Health,
    readonly generation: Generation,
    readonly topics: readonly TopicInfo[],
    stopping?: AbortSignal,
  ) {
    this.closing = this.closer.signal;
    this.ending = this.ender.signal;
    this.abandoned = this.abandoner.signal;
    this.checkpoints = new Checkpoints(generation, []);
    const { signal } = this.listening;
    const rebalance = (): void => {
      this.closer.abort();
      if (!this.hasBlocksToFinish || health.ownHold) this.end();
      this.timers.push(
        setTimeout(() => this.end(), LAST_SEAL_MS),
        setTimeout(() => this.abandoner.abort(), GRACE_MS),
      );
    };
    if (generation.ending.aborted) rebalance();
    if (stopping?.aborted) this.end();
    generation.ending.addEventListener('abort', rebalance, { signal });
    stopping?.addEventListener('abort', () => this.end(), { signal });
  }

  end(): void {
    this.ender.abort();
    this.closer.abort();
  }

  /** Retries `work` for as long as the term lasts, and tells `status` why it waits. */
  persist<T>(activity: Activity, work: (isRetry: boolean) => Promise<T>): Promise<T> {
    const publish = (hold: Hold | undefined): Promise<void> => this.checkpoints.publish(hold && this.health.ownHold);
    // `status` finds set-up faults by itself, and so never shows one that is mended.
    return this.health.persist(activity, this.ending, work, activity === 'set-up' ? undefined : publish);
  }

  /** Ends the term if a topic has gained partitions, come, gone or been made again, or if a replaced consumer is back. */
  async watchTopics(): Promise<void> {
    const topics = await readTopics(this.context).catch((error: unknown) => {
      if (error instanceof Fault && error.code === 'topic-missing') return [];
      throw error;
    });
    if (JSON.stringify(topics) !== JSON.stringify(this.topics)) this.end();
    else if ((await takeOverFault(this.context, topics))?.code === 'old-consumer-live') this.end();
  }

  dispose(): void {
    this.end();
    this.listening.abort();
    for (const timer of this.timers) clearTimeout(timer);
  }
}
