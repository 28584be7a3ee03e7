import { setImmediate } from 'node:timers/promises';
import type { Decoder } from '@viewgate/columns';
import type { Position, RecordCursor } from '@viewgate/core';
import { Origins } from '@viewgate/delivery';
import { Block, type Feed, type Limits, openFeed, SPARE_BYTES } from './block.ts';
import { type Arrival, Intake } from './intake.ts';
import type { Term } from './term.ts';

/** Decoding gives way this often, so that the insert in flight, heartbeats and other streams are not kept waiting. */
const RECORDS_A_TURN = 4_096;
const BYTES_A_TURN = 1 << 20;

export interface FillOptions {
  decoder(): Decoder;
  waitMs(): number;
  /** A block that has reached these offsets does not wait to grow old. */
  readonly flushAt?: readonly Position[];
}

/** Cuts what the intake fetches into blocks, bounded by rows, bytes and age. */
export class Filler {
  readonly intake: Intake;
  /** For the one batch that is open at a time. Pages that are never written cost nothing. */
  private readonly spare = Buffer.allocUnsafeSlow(SPARE_BYTES);
  private feed?: Feed;
  private nextBatch = 0;
  private wake?: () => void;

  constructor(
    private readonly term: Term,
    private readonly options: FillOptions,
  ) {
    this.intake = new Intake(term, () => this.wake?.());
    term.ending.addEventListener('abort', () => this.wake?.());
  }

  /** A block goes on growing past its age until `previous` settles. Undefined once the term is ending. */
  async fill(previous: Promise<unknown>): Promise<Block | undefined> {
    const { ending, context } = this.term;
    const { max_rows, max_bytes } = context.stream.block;
    const limits: Limits = { rows: max_rows, bytes: max_bytes, start: 0, end: Number.POSITIVE_INFINITY };
    let [isOld, isFree] = [false, false];
    let block: Block | undefined;
    let timer: NodeJS.Timeout | undefined;
    void previous.then(() => {
      isFree = true;
      this.wake?.();
    });

    try {
      while (!ending.aborted) {
        const [arrival] = this.intake.arrivals;
        const { flushAt } = this.options;
        const isDue = isOld || (!arrival && flushAt !== undefined && this.intake.hasReached(flushAt));
        if (block && (block.isFull(limits) || (isDue && isFree))) return block;
        if (!arrival) {
          await new Promise<void>((resolve) => (this.wake = resolve));
          continue;
        }
        block ??= new Block(this.options.decoder(), context.stream.dedupe && new Origins());
        timer ??= setTimeout(() => {
          isOld = true;
          this.wake?.();
        }, this.options.waitMs());
        await this.takeTurn(block, limits);
      }
      block?.release();
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  private async takeTurn(block: Block, limits: Limits): Promise<void> {
    const recordsAtEnd = block.records + RECORDS_A_TURN;
    let bytes = 0;
    let arrival: Arrival | undefined = this.intake.arrivals[0];
    while (arrival && block.records < recordsAtEnd && bytes < BYTES_A_TURN) {
      const batch = arrival.batches[this.nextBatch];
      if (!batch) {
        block.skipTo({ topic: arrival.topic, partition: arrival.partition, offset: arrival.nextOffset });
        this.nextBatch = 0;
        this.intake.shift();
        arrival = this.intake.arrivals[0];
        continue;
      }
      if (block.isFull(limits)) break;
      this.feed ??= openFeed(batch, this.spare);
      const outcome = block.take(this.feed, limits);
      if (outcome === 'full') break;
      if (outcome === 'schema') {
        const record = this.feed.cursor as RecordCursor;
        return this.term.persist('decode', () => block.decoder.loadSchema(record));
      }
      bytes += batch.size;
      this.feed = undefined;
      this.nextBatch++;
    }
    await setImmediate();
  }
}
