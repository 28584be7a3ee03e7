import { type Position, partitionKey, pause } from '@viewgate/core';
import type { FetchedPartition, Fetcher, OffsetRange } from '@viewgate/kafka';
import type { Room } from './memory.ts';
import { offsetGap } from './places.ts';
import type { Term } from './term.ts';

export type Arrival = Extract<FetchedPartition, { kind: 'records' }>;

const FEWEST_FETCH_BYTES = 64 << 10;
const MOST_FETCH_BYTES = 4 << 20;
/** A batch comes whole however little is asked for, so a room with less than this has no space for a second fetch. */
const FETCH_AHEAD_BYTES = 512 << 10;
const LONG_POLL_MS = 10_000;
/** A fetch for each of a producer's batches would cost more than the records do, so one that has caught up waits for more. */
const LONGEST_GATHERING_MS = 25;

/** Fetches one step ahead of the decoder, from all of a term's partitions. */
export class Intake {
  readonly arrivals: Arrival[] = [];
  /** Whether the last fetch left records behind, or was so full that it probably did. */
  isBehind = false;
  private isSurelyBehind = false;
  private isFetching = false;
  private readonly positions: Map<string, Position>;
  private readonly fetcher: Fetcher;
  /** Where each of the arrivals begins. */
  private fetchedFrom: readonly Position[] = [];
  private rewinds = 0;
  private suspension?: Promise<void>;
  private onDrained?: () => void;

  constructor(
    private readonly term: Term,
    private readonly room: Room,
    private readonly onArrival: () => void,
  ) {
    const positions = term.checkpoints.all.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    this.positions = new Map(positions.map((position) => [partitionKey(position), position]));
    this.fetcher = term.context.kafka.fetcher();
  }

  /** Whether every partition that this member owns is fetched up to its entry in `ends`. */
  hasReached(ends: readonly Position[]): boolean {
    return ends.every((end) => (this.positions.get(partitionKey(end))?.offset ?? end.offset) >= end.offset);
  }

  /** The decoder has used up the first arrival. */
  shift(): void {
    this.arrivals.shift();
    if (this.arrivals.length === 0) this.onDrained?.();
  }

  /**
   * Fetches nothing until `wait` is over. It also drops its arrivals, to fetch them again from where the
   * `taken` ranges end: that is cheap, and a hundred waiting streams would each keep megabytes.
   */
  suspend(wait: Promise<void>, taken: readonly OffsetRange[]): 'dropped' | 'kept' {
    this.suspension = wait;
    // A fetch under way may be a long poll, which the next one would have to wait out.
    if (this.isFetching && !this.isSurelyBehind) return 'kept';
    const unused = new Set(this.arrivals.splice(0).map(partitionKey));
    const ends = new Map(taken.map((range) => [partitionKey(range), range.end]));
    for (const from of this.fetchedFrom) {
      const key = partitionKey(from);
      if (unused.has(key)) this.positions.set(key, { ...from, offset: Math.max(from.offset, ends.get(key) ?? 0) });
    }
    this.rewinds++;
    this.onDrained?.();
    return 'dropped';
  }

  /** Until the term ends. */
  async run(): Promise<void> {
    const { ending, context } = this.term;
    const stop = (): void => {
      this.onDrained?.();
      void this.fetcher.close();
    };
    ending.addEventListener('abort', stop);
    while (!ending.aborted) {
      if (this.room.fetchBytes < FETCH_AHEAD_BYTES) await this.drained();
      await this.suspension;
      if (!ending.aborted) await this.step();
      if (!this.isBehind) await pause(Math.min(context.stream.block.min_wait / 10, LONGEST_GATHERING_MS));
    }
  }

  /** Fetches, and hands the records over once the last ones are used up. */
  private async step(): Promise<void> {
    const { rewinds } = this;
    const maxBytes = Math.min(Math.max(this.room.fetchBytes, FEWEST_FETCH_BYTES), MOST_FETCH_BYTES);
    this.isFetching = true;
    const fetched = await this.term.persist('fetch', () => this.fetch(maxBytes));
    this.isFetching = false;
    if (rewinds === this.rewinds) await this.drained();
    if (rewinds !== this.rewinds) return;

    let bytes = 0;
    this.fetchedFrom = fetched.flatMap((arrival) => this.positions.get(partitionKey(arrival)) ?? []);
    for (const arrival of fetched) {
      const { topic, partition, nextOffset } = arrival;
      if (nextOffset === this.positions.get(partitionKey(arrival))?.offset) continue;
      this.positions.set(partitionKey(arrival), { topic, partition, offset: nextOffset });
      this.arrivals.push(arrival);
      for (const batch of arrival.batches) bytes += batch.size;
    }
    this.isSurelyBehind = fetched.some(({ nextOffset, endOffset }) => nextOffset < endOffset);
    this.isBehind = this.isSurelyBehind || bytes > maxBytes / 2;
    if (this.arrivals.length > 0) this.onArrival();
  }

  private async drained(): Promise<void> {
    if (this.arrivals.length > 0 && !this.term.ending.aborted)
      await new Promise<void>((resolve) => (this.onDrained = resolve));
  }

  private async fetch(maxBytes: number): Promise<Arrival[]> {
    const { kafka, stream } = this.term.context;
    const options = {
      maxWaitMs: LONG_POLL_MS,
      maxBytes,
      maxDecompressedBytes: stream.limits.decompressed_size,
      joinsSmallBatches: true,
    };
    const fetched = await this.fetcher.fetch([...this.positions.values()], options);
    const lost = fetched.find(({ kind }) => kind === 'out-of-range');
    const position = lost && this.positions.get(partitionKey(lost));
    if (position) {
      await this.term.watchTopics();
      const [[earliest], [latest]] = await Promise.all([
        kafka.listOffsets([position], 'earliest'),
        kafka.listOffsets([position], 'latest'),
      ]);
      throw offsetGap(position, earliest?.offset ?? 0, latest?.offset ?? 0);
    }
    return fetched.filter((arrival) => arrival.kind === 'records');
  }
}
