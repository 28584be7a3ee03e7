import { setImmediate } from 'node:timers/promises';
import type { Decoder } from '@viewgate/columns';
import type { Position, RecordCursor } from '@viewgate/core';
import { Origins } from '@viewgate/delivery';
import { Block, type Feed, type Limits, openFeed, SPARE_BYTES } from './block.ts';
import { type BlockRange, mostPartitionsInBlock } from './checkpoints.ts';
import { type Arrival, Intake } from './intake.ts';
import { type MemoryBudget, Room } from './memory.ts';
import type { Term } from './term.ts';

/** Decoding gives way this often, so that the insert in flight, heartbeats and other streams are not kept waiting. */
const RECORDS_A_TURN = 4_096;
const BYTES_A_TURN = 128 << 10;

/** For the batches that are open, which are few even among many streams. Pages that are never written cost nothing. */
const idleSpares: Buffer[] = [];
const MOST_IDLE_SPARES = 4;

export interface FillOptions {
  readonly budget: MemoryBudget;
  decoder(): Decoder;
  waitMs(): number;
  /** A block that has reached these offsets does not wait to grow old. */
  readonly flushAt?: readonly Position[];
}

/** Cuts what the intake fetches into blocks, bounded by rows, bytes, partitions, age and the stream's room in the memory budget. */
export class Filler {
  readonly intake: Intake;
  private readonly room: Room;
  private readonly mostPartitions: number;
  private spare?: Buffer;
  private feed?: Feed;
  private nextBatch = 0;
  /** Of the last block that had any. It may have ended inside the first arrival. */
  private lastRanges: readonly BlockRange[] = [];
  private wake?: () => void;

  constructor(
    private readonly term: Term,
    private readonly options: FillOptions,
  ) {
    const wake = (): void => this.wake?.();
    this.room = new Room(options.budget, { isHeld: () => term.health.ownHold !== undefined, onWanted: wake });
    this.intake = new Intake(term, this.room, wake);
    this.mostPartitions = mostPartitionsInBlock(term.context.stream.group, term.topics);
    term.closing.addEventListener('abort', wake);
  }

  /** A block goes on growing past its age until `previous` settles. Undefined once the term has no more to ship. */
  async fill(previous: Promise<unknown>): Promise<Block | undefined> {
    const { closing, context } = this.term;
    let [isOld, isFree, hasAsked] = [false, false, false];
    let block: Block | undefined;
    let timer: NodeJS.Timeout | undefined;
    void previous.then(() => {
      isFree = true;
      this.wake?.();
    });

    try {
      while (!closing.aborted) {
        if (block && block.partitions >= this.mostPartitions) return block;
        if (block?.isFull(this.limits)) {
          const { bytes } = this.room;
          if ((await this.makeRoom(block)) === 'waited') [isOld, timer] = [false, timer?.refresh()];
          if (this.room.bytes <= bytes) return block;
          continue;
        }
        const [arrival] = this.intake.arrivals;
        if (block && isFree && (isOld || (!arrival && this.mustNotGather))) return block;
        const isOwing = !block && !hasAsked && this.room.isWanted;
        if (isOwing && isFree) this.giveBack();
        else if (isOwing || !arrival) await new Promise<void>((resolve) => (this.wake = resolve));
        else if (!block && !hasAsked && (arrival.batches[this.nextBatch]?.size ?? 0) > this.room.blockBytes) {
          // Unpacking the batch first would keep it in memory for the whole wait.
          hasAsked = true;
          await this.growRoom(this.lastRanges);
        } else {
          block ??= new Block(this.options.decoder(), context.stream.dedupe && new Origins());
          timer ??= setTimeout(() => {
            isOld = true;
            this.wake?.();
          }, this.options.waitMs());
          await this.takeTurn(block, this.limits);
        }
      }
      return block;
    } catch (error) {
      block?.release();
      throw error;
    } finally {
      clearTimeout(timer);
      if (block?.partitions) this.lastRanges = block.ranges;
    }
  }

  /** Once no block is left. A stream that is alone keeps its buffers, since nobody else could use their memory. */
  giveBack(): void {
    if (this.options.budget.streams > 1) this.options.decoder().shrink();
    this.room.repay();
  }

  private get limits(): Limits {
    return this.limitsWithin(this.room.blockBytes);
  }

  private limitsWithin(room: number): Limits {
    const { max_rows, max_bytes } = this.term.context.stream.block;
    return { rows: max_rows, bytes: Math.min(max_bytes, room), start: 0, end: Number.POSITIVE_INFINITY };
  }

  private get mustNotGather(): boolean {
    const { flushAt } = this.options;
    return (this.room.isWanted && !this.intake.isBehind) || (flushAt !== undefined && this.intake.hasReached(flushAt));
  }

  /** Asks for more if it is only the room that has stopped the block. */
  private async makeRoom(block: Block): Promise<'waited' | undefined> {
    return block.isFull(this.limitsWithin(Number.POSITIVE_INFINITY)) ? undefined : this.growRoom(block.ranges);
  }

  private async growRoom(taken: readonly BlockRange[]): Promise<'waited' | undefined> {
    const turn = this.room.grow(this.intake.isBehind, this.term.closing);
    if (!turn) return undefined;
    if (this.intake.suspend(turn, taken) === 'dropped') {
      this.closeFeed();
      this.nextBatch = 0;
    }
    await turn;
    return 'waited';
  }

  private closeFeed(): void {
    if (this.spare && idleSpares.length < MOST_IDLE_SPARES) idleSpares.push(this.spare);
    this.feed = undefined;
    this.spare = undefined;
  }

  private async takeTurn(block: Block, limits: Limits): Promise<void> {
    const recordsAtEnd = block.records + RECORDS_A_TURN;
    let bytes = 0;
    let arrival: Arrival | undefined = this.intake.arrivals[0];
    while (arrival && block.records < recordsAtEnd && bytes < BYTES_A_TURN && block.partitions < this.mostPartitions) {
      const batch = arrival.batches[this.nextBatch];
      if (!batch) {
        block.skipTo({ topic: arrival.topic, partition: arrival.partition, offset: arrival.nextOffset });
        this.nextBatch = 0;
        this.intake.shift();
        arrival = this.intake.arrivals[0];
        continue;
      }
      if (block.isFull(limits)) break;
      this.spare ??= idleSpares.pop() ?? Buffer.allocUnsafeSlow(SPARE_BYTES);
      this.feed ??= openFeed(batch, this.spare);
      const outcome = block.take(this.feed, limits);
      if (outcome === 'full') break;
      if (outcome === 'schema') {
        const record = this.feed.cursor as RecordCursor;
        return this.term.persist('decode', () => block.decoder.loadSchema(record));
      }
      bytes += batch.size;
      this.closeFeed();
      this.nextBatch++;
    }
    await setImmediate();
  }
}
