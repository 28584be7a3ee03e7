import type { GroupOptions } from '../api.ts';
import type { Cluster } from '../cluster.ts';
import { errorCodeOf, hasCode } from '../faults.ts';
import type { Address } from '../transport/kafkajs.ts';
import type { Link } from '../transport/link.ts';
import type { Links } from '../transport/links.ts';

const REBALANCE_IN_PROGRESS = 27;
const LEAVE_TIMEOUT_MS = 1_000;

/** One member's connection to its group's coordinator, which it finds again after a failure. */
export class Coordinator {
  readonly subject: string;
  #address: Address | undefined;
  #lastAddress: Address | undefined;

  constructor(
    private readonly cluster: Cluster,
    readonly links: Links,
    readonly group: GroupOptions,
  ) {
    this.subject = `group ${group.groupId}`;
  }

  /** One attempt. */
  async ask<T>(request: (link: Link) => Promise<T>): Promise<T> {
    try {
      this.#address ??= await this.links.untilClosed(this.cluster.coordinator(this.group.groupId));
      this.#lastAddress = this.#address;
      return await request(this.links.to(this.#address));
    } catch (error) {
      if (!hasCode(error, 'fenced')) this.#address = undefined;
      throw error;
    }
  }

  /**
   * Either answer proves that the generation is the latest: the broker checks the generation before the group's state,
   * and counts it up as a rebalance begins to complete, before anybody has an assignment.
   */
  heartbeat(memberId: string, groupGenerationId: number): Promise<'stable' | 'rebalancing'> {
    const { groupId, sessionTimeoutMs } = this.group;
    // Early enough to try another connection within the session.
    const timeoutMs = Math.min(this.cluster.settings.requestTimeoutMs, Math.max(sessionTimeoutMs / 2, 2_000));
    return this.ask((link) =>
      link.call(
        this.subject,
        async (broker) => {
          try {
            await broker.heartbeat({ groupId, memberId, groupGenerationId });
            return 'stable';
          } catch (error) {
            if (errorCodeOf(error) === REBALANCE_IN_PROGRESS) return 'rebalancing';
            throw error;
          }
        },
        timeoutMs,
      ),
    );
  }

  /** A courtesy, on a connection that no waiting join blocks. If it fails, the session times out instead. */
  async announceLeaving(memberId: string): Promise<void> {
    if (!this.#lastAddress || memberId === '') return;
    const { groupId } = this.group;
    const links = this.cluster.newLinks();
    try {
      const link = links.to(this.#lastAddress);
      await link.call(this.subject, (broker) => broker.leaveGroup({ groupId, memberId }), LEAVE_TIMEOUT_MS);
    } catch (error) {
      this.cluster.settings.log?.debug({ err: error }, `could not leave ${this.subject}`);
    } finally {
      links.close();
    }
  }
}
