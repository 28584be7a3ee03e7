import type { TopicPartition } from '@viewgate/core';
import type { Generation, GroupMember, GroupOptions } from '../api.ts';
import type { Cluster } from '../cluster.ts';
import { brokerFault, hasCode, kafkaFault } from '../faults.ts';
import { type Joined, joinGroupRequest } from '../protocol/join-group.ts';
import { type Links, untilAborted } from '../transport/links.ts';
import { Coordinator } from './coordinator.ts';
import { decodeAssignment, decodeSubscription, encodeAssignment, encodeSubscription } from './membership-bytes.ts';
import { Term } from './term.ts';

const UNKNOWN_MEMBER_ID = 25;
const MEMBER_ID_REQUIRED = 79;

type Assignments = { memberId: string; memberAssignment: Buffer }[];

export class Member implements GroupMember {
  readonly #coordinator: Coordinator;
  #memberId = '';
  #term: Term | undefined;
  #joining: AbortController | undefined;
  #leaving: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly links: Links,
    private readonly group: GroupOptions,
  ) {
    this.#coordinator = new Coordinator(cluster, links, group);
  }

  async join(topics: readonly string[], userData: Buffer = Buffer.alloc(0), signal?: AbortSignal): Promise<Generation> {
    signal?.throwIfAborted();
    this.links.closed.throwIfAborted();
    this.#term?.stop('it is joining again');
    this.#joining?.abort(kafkaFault('fenced', `A later join of Kafka ${this.#coordinator.subject} replaced this one`));
    const joining = new AbortController();
    this.#joining = joining;
    // The broker answers a connection's requests in order, so a waiting join would block all that follow it.
    joining.signal.addEventListener('abort', () => {
      this.#term?.stop('its join was cancelled');
      this.links.drop();
    });
    const cancel = (): void => joining.abort(signal?.reason);
    signal?.addEventListener('abort', cancel);
    try {
      return await untilAborted(this.#rebalance(topics, userData, joining.signal), joining.signal);
    } finally {
      signal?.removeEventListener('abort', cancel);
      if (this.#joining === joining) this.#joining = undefined;
    }
  }

  leave(): Promise<void> {
    this.#leaving ??= this.#leave();
    return this.#leaving;
  }

  async #leave(): Promise<void> {
    this.links.close();
    this.#term?.stop('it has left');
    this.#joining?.abort(this.links.closed.reason);
    if (this.group.instanceId === undefined) await this.#coordinator.announceLeaving(this.#memberId);
  }

  async #rebalance(topics: readonly string[], userData: Buffer, cancelled: AbortSignal): Promise<Term> {
    for (;;) {
      const { bytes, nonce } = encodeSubscription(topics, userData);
      const joined = await this.#retry(cancelled, () => this.#requestJoin(bytes, cancelled));
      if (!joined) continue;
      const assignments = joined.leaderId === joined.memberId ? await this.#lead(joined, cancelled) : [];
      const synced = await this.#retry(cancelled, () => this.#requestSync(joined, assignments, cancelled));
      if (!synced) continue;
      // An assignment made for another subscription is safe only under a new member id, which fences the old one's requests.
      const isInherited = !synced.nonce.equals(nonce);
      if (isInherited && (this.group.instanceId === undefined || joined.memberId === this.#term?.memberId)) continue;
      return this.#startTerm(joined, synced.assigned, cancelled, isInherited);
    }
  }

  /** Undefined means that the join must start again. */
  #requestJoin(subscription: Buffer, cancelled: AbortSignal): Promise<Joined | undefined> {
    return this.#coordinator.ask(async (link) => {
      cancelled.throwIfAborted();
      const joined = await link.send(joinGroupRequest(this.group, this.#memberId, subscription), this.#longestWaitMs);
      const { errorCode } = joined;
      if (errorCode === UNKNOWN_MEMBER_ID && this.#memberId !== '') this.#memberId = '';
      else if (errorCode === 0 || errorCode === MEMBER_ID_REQUIRED) this.#memberId = joined.memberId;
      else throw brokerFault(errorCode, this.#coordinator.subject);
      return errorCode === 0 ? joined : undefined;
    });
  }

  async #requestSync(
    { memberId, generationId }: Joined,
    groupAssignment: Assignments,
    cancelled: AbortSignal,
  ): Promise<ReturnType<typeof decodeAssignment> | undefined> {
    const request = { groupId: this.group.groupId, memberId, generationId, groupAssignment };
    const timeoutMs = this.#longestWaitMs + this.cluster.settings.requestTimeoutMs;
    try {
      return await this.#coordinator.ask((link) => {
        cancelled.throwIfAborted();
        return link.call(
          this.#coordinator.subject,
          async (broker) => decodeAssignment((await broker.syncGroup(request)).memberAssignment),
          timeoutMs,
        );
      });
    } catch (error) {
      if (hasCode(error, 'fenced')) return undefined;
      throw error;
    }
  }

  async #lead(joined: Joined, cancelled: AbortSignal): Promise<Assignments> {
    // Its heartbeats keep the session alive through a slow `assign`.
    const term = this.#startTerm(joined, [], cancelled);
    try {
      const subscriptions = joined.members.map((each) => ({
        memberId: each.memberId,
        ...decodeSubscription(each.metadata, true),
      }));
      const assigned = await this.group.assign(subscriptions.map(({ nonce: _, ...subscription }) => subscription));
      return subscriptions.map((each) => ({
        memberId: each.memberId,
        memberAssignment: encodeAssignment(assigned.get(each.memberId) ?? [], each.nonce),
      }));
    } catch (error) {
      // The others wait for this leader's assignment until it is gone.
      if (!cancelled.aborted) await this.#coordinator.announceLeaving(joined.memberId);
      throw error;
    } finally {
      term.stop('the assignment is made');
    }
  }

  #startTerm(
    { memberId, generationId }: Joined,
    assigned: readonly TopicPartition[],
    cancelled: AbortSignal,
    isInherited = false,
  ): Term {
    cancelled.throwIfAborted();
    this.#term = new Term(this.#coordinator, memberId, generationId, assigned, isInherited);
    return this.#term;
  }

  /** The broker waits for the slowest member: to join again, or for its session to time out. */
  get #longestWaitMs(): number {
    return this.group.rebalanceTimeoutMs + this.group.sessionTimeoutMs;
  }

  /** A member that has reached its group before waits out a coordinator's move; a new one reports trouble soon. */
  #retry<T>(cancelled: AbortSignal, attempt: () => Promise<T>): Promise<T> {
    const patienceMs = Math.max(this.cluster.settings.retryMs, this.#memberId === '' ? 0 : this.group.sessionTimeoutMs);
    return this.links.retry(attempt, patienceMs, cancelled);
  }
}
