import { Fault, type Position, partitionKey } from '@viewgate/core';
import type { FetchedPartition, FetchOptions } from '../api.ts';
import { describePartition } from '../cluster.ts';
import { brokerFault } from '../faults.ts';
import { type FetchResponse, fetchRequest, type PartitionData } from '../protocol/fetch.ts';
import type { StoredBatch } from '../records/batch.ts';
import { readRecordSet, releaseUnused } from '../records/record-set.ts';
import { joinSmallBatches } from '../records/small-batches.ts';
import type { Link } from '../transport/link.ts';

/** What a leader said about one partition; undefined if it had nothing. */
export type Outcome = FetchedPartition | Fault | undefined;

const OFFSET_OUT_OF_RANGE = 1;
const MAX_INT32 = 2 ** 31 - 1;

/** One Fetch request to one leader. It may outlive the call that made it, and then serves the next. */
export class Poll {
  readonly #offsets: ReadonlyMap<string, number>;
  #answer: FetchResponse | Fault | undefined;

  constructor(
    private readonly link: Link,
    from: readonly Position[],
    { maxWaitMs, maxBytes }: FetchOptions,
    onAnswer: () => void,
  ) {
    this.#offsets = new Map(from.map((position) => [partitionKey(position), position.offset]));
    const waitMs = clamp(maxWaitMs, 0, MAX_INT32 / 2);
    const settle = (answer: FetchResponse | Fault): void => {
      this.#answer = answer;
      onAnswer();
    };
    link.send(fetchRequest(from, waitMs, clamp(maxBytes, 1, MAX_INT32)), waitMs).then(settle, settle);
  }

  get answered(): boolean {
    return this.#answer !== undefined;
  }

  covers(from: readonly Position[]): boolean {
    return from.every((position) => this.#offsets.get(partitionKey(position)) === position.offset);
  }

  /** A broker answers a connection's requests in order, so only a new connection gets past a long poll. */
  abandon(): void {
    if (!this.answered) this.link.close();
  }

  /** In the order of `from`, which this poll must cover. */
  outcomes(from: readonly Position[], options: FetchOptions): Outcome[] {
    const answer = this.#answer;
    if (answer === undefined || answer instanceof Fault) return from.map(() => answer);
    if (answer.errorCode !== 0) return from.map((each) => brokerFault(answer.errorCode, describePartition(each)));
    const answers = new Map(answer.partitions.map((data) => [partitionKey(data), data]));
    const kept: StoredBatch[][] = [];
    const outcomes = from.map((position) => {
      const data = answers.get(partitionKey(position));
      return data && readPartition(position, data, options, kept);
    });
    releaseUnused(kept);
    return outcomes;
  }
}

function readPartition(from: Position, data: PartitionData, options: FetchOptions, kept: StoredBatch[][]): Outcome {
  const { topic, partition } = from;
  if (data.errorCode === OFFSET_OUT_OF_RANGE) return { topic, partition, kind: 'out-of-range' };
  if (data.errorCode !== 0) return brokerFault(data.errorCode, describePartition(from));
  const {
    batches: sent,
    nextOffset,
    fault,
  } = readRecordSet(from, data.records, data.aborted, options.maxDecompressedBytes);
  // What came before a bad batch is good, and the next fetch meets the bad one first.
  if (nextOffset === from.offset) return fault;
  const batches = options.joinsSmallBatches ? joinSmallBatches(sent) : sent;
  kept.push(batches);
  return {
    topic,
    partition,
    kind: 'records',
    batches,
    nextOffset,
    endOffset: Math.max(data.lastStableOffset, nextOffset),
  };
}

function clamp(value: number, least: number, most: number): number {
  return Math.floor(Math.min(Math.max(value, least), most));
}
