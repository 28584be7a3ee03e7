import { setMaxListeners } from 'node:events';
import { type Fault, messageOf, type TopicPartition } from '@viewgate/core';
import type { CommittedOffset, Generation } from '../api.ts';
import { hasCode, kafkaFault, mayClearSoon } from '../faults.ts';
import { byTopic } from '../protocol/wire.ts';
import { cutCommit } from './commit-size.ts';
import type { Coordinator } from './coordinator.ts';

/** One member's generation. It heartbeats from its making until `stop`. */
export class Term implements Generation {
  readonly #ending = new AbortController();
  readonly #timer: NodeJS.Timeout;
  /** Once set, nothing more may be done in this generation. A rebalance that has only begun does not set it. */
  #over: Fault | undefined;
  #heardAt = performance.now();
  #beating = false;

  constructor(
    private readonly coordinator: Coordinator,
    readonly memberId: string,
    readonly generationId: number,
    readonly assigned: readonly TopicPartition[],
    readonly isInherited: boolean,
  ) {
    setMaxListeners(0, this.#ending.signal);
    // Heartbeats are also how a member learns of a rebalance, so they come well within the session.
    const { sessionTimeoutMs, heartbeatMs = 3_000 } = coordinator.group;
    const intervalMs = Math.min(Math.max(sessionTimeoutMs / 10, 100), heartbeatMs);
    this.#timer = setInterval(() => void this.#beatOnTimer(), intervalMs);
  }

  get ending(): AbortSignal {
    return this.#ending.signal;
  }

  async confirm(): Promise<void> {
    try {
      await this.coordinator.links.retry(async () => {
        if (!this.#over) await this.#beat();
      });
    } catch (error) {
      this.#end(`its generation cannot be confirmed: ${messageOf(error)}`);
    }
    if (this.#over) throw this.#over;
  }

  async commit(offsets: readonly CommittedOffset[]): Promise<void> {
    if (this.#over) throw this.#over;
    for (const some of cutCommit(this.coordinator.group.groupId, offsets)) await this.#commit(some);
  }

  stop(why: string): void {
    clearInterval(this.#timer);
    this.#end(why);
  }

  async #commit(offsets: readonly CommittedOffset[]): Promise<void> {
    if (this.#over) throw this.#over;
    const { coordinator, memberId, generationId } = this;
    const topics = byTopic(offsets).map(([topic, ofTopic]) => ({
      topic,
      partitions: ofTopic.map(({ partition, offset, metadata }) => ({ partition, offset: String(offset), metadata })),
    }));
    const request = { groupId: coordinator.group.groupId, memberId, groupGenerationId: generationId, topics };
    try {
      await coordinator.ask((link) => link.call(coordinator.subject, (broker) => broker.offsetCommit(request)));
    } catch (error) {
      // The request may yet arrive, and only a new generation fences it. After `stop`, the connection is another's.
      if (!this.#over) coordinator.links.drop();
      this.#end(`a commit failed: ${messageOf(error)}`);
      throw error;
    }
  }

  async #beat(): Promise<void> {
    try {
      const state = await this.coordinator.heartbeat(this.memberId, this.generationId);
      this.#heardAt = performance.now();
      if (state === 'rebalancing' && !this.ending.aborted) this.#ending.abort(this.#fenced('a rebalance has begun'));
    } catch (error) {
      if (!hasCode(error, 'fenced')) throw error;
      this.#end('the group has gone on without it');
    }
  }

  async #beatOnTimer(): Promise<void> {
    if (this.#beating) return;
    this.#beating = true;
    try {
      await this.#beat();
    } catch (error) {
      const expired = performance.now() - this.#heardAt >= this.coordinator.group.sessionTimeoutMs;
      if (expired || !mayClearSoon(error)) this.#end(`its heartbeats fail: ${messageOf(error)}`);
    } finally {
      this.#beating = false;
    }
  }

  #end(why: string): void {
    this.#over ??= this.#fenced(why);
    this.#ending.abort(this.#over);
  }

  #fenced(why: string): Fault {
    return kafkaFault('fenced', `This member's term in Kafka ${this.coordinator.subject} has ended, because ${why}`);
  }
}
