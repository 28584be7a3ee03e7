import { Fault, type Position, partitionKey } from '@viewgate/core';
import type { FetchedPartition, Fetcher, FetchOptions } from '../api.ts';
import type { Cluster, Leaders } from '../cluster.ts';
import { mayClearSoon } from '../faults.ts';
import type { Address } from '../transport/kafkajs.ts';
import { formatAddress } from '../transport/link.ts';
import type { Links } from '../transport/links.ts';
import { type Outcome, Poll } from './poll.ts';

/** Errors come back at once, so without a pause a caller's loop would spin on them. */
const PAUSE_AFTER_ERROR_MS = 100;

interface Share {
  readonly leader: Address;
  readonly from: Position[];
}

export class LeaderFetcher implements Fetcher {
  readonly #polls = new Map<string, Poll>();
  /** By partition key: when each last gave records. The one that has waited longest goes first. */
  readonly #servedAt = new Map<string, number>();
  /** By partition key: since when each has been failing. */
  readonly #failingSince = new Map<string, number>();
  #turn = 0;
  #previousCall: Promise<unknown> = Promise.resolve();
  #wake: (() => void) | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly links: Links,
  ) {}

  fetch(from: readonly Position[], options: FetchOptions): Promise<FetchedPartition[]> {
    const call = this.#previousCall.then(() => this.#fetch(from, options));
    this.#previousCall = call.then(ignore, ignore);
    return call;
  }

  async close(): Promise<void> {
    this.links.close();
    this.#polls.clear();
  }

  async #fetch(from: readonly Position[], options: FetchOptions): Promise<FetchedPartition[]> {
    const waiting = await this.#shareOut(from);
    const maxBytes = options.maxBytes / waiting.size;
    const inherited = new Set(this.#polls.values());
    for (const [name, share] of waiting) this.#ensurePoll(name, share, { ...options, maxBytes });

    const fetched: FetchedPartition[] = [];
    let idle = false;
    while (waiting.size > 0 && fetched.length === 0 && !idle) {
      const polls = [...waiting.keys()].flatMap((name) => this.#polls.get(name) ?? []);
      // An earlier call's poll may have been told to wait longer than this call may.
      const limitMs = polls.every((poll) => inherited.has(poll)) ? options.maxWaitMs : undefined;
      if (!polls.some((poll) => poll.answered)) idle = (await this.#nextAnswer(limitMs)) === 'late';
      this.links.closed.throwIfAborted();
      for (const [name, share] of waiting) {
        const poll = this.#polls.get(name);
        if (!poll?.answered) continue;
        this.#polls.delete(name);
        waiting.delete(name);
        const outcomes = poll.outcomes(share.from, options);
        for (const [index, position] of share.from.entries()) this.#note(position, outcomes[index], fetched);
        // One leader has waited the whole time, so another that hangs must not hold up the call.
        idle ||= outcomes.every((outcome) => outcome === undefined);
      }
    }
    if (fetched.length > 0 || idle) return fetched;
    await this.links.pause(from.length > 0 ? PAUSE_AFTER_ERROR_MS : options.maxWaitMs);
    return [];
  }

  /** By leader. A partition that has none is left out. */
  async #shareOut(from: readonly Position[]): Promise<Map<string, Share>> {
    const inTurn = from
      .map((position) => ({ position, servedAt: this.#servedAt.get(partitionKey(position)) ?? 0 }))
      .sort((a, b) => a.servedAt - b.servedAt)
      .map(({ position }) => position);
    const shares = new Map<string, Share>();
    const topics = new Map<string, Leaders>();
    for (const position of inTurn) {
      const { topic, partition } = position;
      const leaders =
        topics.get(topic) ?? (await this.links.retry(() => this.links.untilClosed(this.cluster.leaders(topic))));
      topics.set(topic, leaders);
      try {
        const leader = leaders.of(partition);
        const name = formatAddress(leader);
        if (!shares.get(name)?.from.push(position)) shares.set(name, { leader, from: [position] });
      } catch (error) {
        this.#tolerate(position, error);
      }
    }
    return shares;
  }

  #ensurePoll(name: string, { leader, from }: Share, options: FetchOptions): void {
    const earlier = this.#polls.get(name);
    if (earlier?.covers(from)) return;
    earlier?.abandon();
    this.#polls.set(name, new Poll(this.links.to(leader), from, options, () => this.#wake?.()));
  }

  #nextAnswer(limitMs: number | undefined): Promise<'answered' | 'late'> {
    this.links.closed.throwIfAborted();
    return new Promise((resolve) => {
      const timer = limitMs === undefined ? undefined : setTimeout(resolve, limitMs, 'late');
      this.#wake = (): void => {
        clearTimeout(timer);
        resolve('answered');
      };
    });
  }

  #note(position: Position, outcome: Outcome, fetched: FetchedPartition[]): void {
    if (outcome instanceof Fault) {
      this.#tolerate(position, outcome);
      return;
    }
    if (this.#failingSince.size > 0) this.#failingSince.delete(partitionKey(position));
    if (!outcome) return;
    this.#servedAt.set(partitionKey(position), ++this.#turn);
    fetched.push(outcome);
  }

  /** Lets the other partitions flow past one in trouble, but never lets it stall in silence. */
  #tolerate(position: Position, error: unknown): void {
    this.cluster.doubt(position.topic);
    if (!mayClearSoon(error)) throw error;
    const key = partitionKey(position);
    const since = this.#failingSince.get(key);
    if (since === undefined) {
      this.#failingSince.set(key, performance.now());
      this.cluster.settings.log?.[error.code === 'corrupt-batch' ? 'warn' : 'debug'](
        { code: error.code },
        error.message,
      );
    } else if (performance.now() - since >= this.cluster.settings.retryMs) {
      this.#failingSince.clear();
      throw error;
    }
  }
}

function ignore(): void {}
