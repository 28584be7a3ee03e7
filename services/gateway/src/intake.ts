import { type Position, partitionKey, pause } from '@viewgate/core';
import type { FetchedPartition, Fetcher } from '@viewgate/kafka';
import { offsetGap } from './places.ts';
import type { Term } from './term.ts';

export type Arrival = Extract<FetchedPartition, { kind: 'records' }>;

const FETCH_BYTES = 4 << 20;
const LONG_POLL_MS = 10_000;
/** Below this a fetch costs more than its records do, so the next one waits for more to gather. */
const TRICKLE_BYTES = 32 << 10;
const LONGEST_GATHERING_MS = 25;

/** Fetches one step ahead of the decoder, from all of a term's partitions. */
export class Intake {
  readonly arrivals: Arrival[] = [];
  private readonly positions: Map<string, Position>;
  private readonly fetcher: Fetcher;
  private onDrained?: () => void;

  constructor(
    private readonly term: Term,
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

  /** Until the term ends. */
  async run(): Promise<void> {
    const { ending, context } = this.term;
    const stop = (): void => {
      this.onDrained?.();
      void this.fetcher.close();
    };
    ending.addEventListener('abort', stop);
    while (!ending.aborted) {
      const fetched = await this.term.persist('fetch', () => this.fetch());
      if (this.arrivals.length > 0 && !ending.aborted) await new Promise<void>((resolve) => (this.onDrained = resolve));

      let bytes = 0;
      for (const arrival of fetched) {
        const { topic, partition, nextOffset } = arrival;
        if (nextOffset === this.positions.get(partitionKey(arrival))?.offset) continue;
        this.positions.set(partitionKey(arrival), { topic, partition, offset: nextOffset });
        this.arrivals.push(arrival);
        for (const batch of arrival.batches) bytes += batch.size;
      }
      if (this.arrivals.length > 0) this.onArrival();
      const isBehind = fetched.some(({ nextOffset, endOffset }) => nextOffset < endOffset);
      if (bytes < TRICKLE_BYTES && !isBehind)
        await pause(Math.min(context.stream.block.min_wait / 10, LONGEST_GATHERING_MS));
    }
  }

  private async fetch(): Promise<Arrival[]> {
    const { kafka, stream } = this.term.context;
    const options = {
      maxWaitMs: LONG_POLL_MS,
      maxBytes: FETCH_BYTES,
      maxDecompressedBytes: stream.limits.decompressed_size,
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
