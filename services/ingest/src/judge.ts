import type { BlockBuilder, Decoder, JsonSpan } from '@viewgate/columns';
import { type StreamConfig, viewRecord } from '@viewgate/core';
import { EventCursor } from './event-cursor.ts';
import type { Events } from './records.ts';
import type { RejectedEvent } from './refusal.ts';

/** Rows are thrown away, and other work has a turn, this often. */
const BLOCK = { events: 4_096, bytes: 4 * 2 ** 20 };

export interface Verdict {
  accepted: number;
  readonly rejected: RejectedEvent[];
  /** True if the decoder certainly read each span as one well-formed value. It takes `Judge.provesCuts`. */
  areCutsRight: boolean;
}

/** One request in the queue. */
interface Case {
  readonly decoder: Decoder;
  readonly events: Events;
  readonly verdict: Verdict;
  /** The first event that is not judged yet. */
  next: number;
  resolve(verdict: Verdict): void;
  reject(error: unknown): void;
}

/** For each record of a block: whose it is, which event, and how many rows it gave. */
interface Docket {
  readonly verdicts: Verdict[];
  readonly indexes: number[];
  readonly rows: number[];
}

/**
 * Decodes each record as the consumer will, and keeps only what the decoder had to say. The requests of one turn of the
 * event loop share a block, since a block costs more than an event does.
 */
export class Judge {
  /** True if every event is read, and gives one row, one rejection or one drop. */
  readonly provesCuts: boolean;
  private readonly readsKey: boolean;
  private readonly queue: Case[] = [];

  constructor(
    private readonly stream: StreamConfig,
    private readonly topic: string,
  ) {
    const { routes, columns, explode, envelope } = stream;
    const dropsUnread = routes.some(({ when, drop }) => drop && when.field === undefined);
    this.provesCuts = !explode && !envelope && !dropsUnread;
    this.readsKey = routes.some(({ when }) => when.key) || Object.values(columns).some(({ kafka }) => kafka === 'key');
  }

  judge(decoder: Decoder, events: Events): Promise<Verdict> {
    return new Promise((resolve, reject) => {
      const verdict = { accepted: 0, rejected: [], areCutsRight: true };
      if (this.queue.push({ decoder, events, verdict, next: 0, resolve, reject }) === 1) setImmediate(this.takeTurn);
    });
  }

  private readonly takeTurn = (): void => {
    const { queue } = this;
    try {
      for (const { verdict, resolve } of queue.splice(0, this.judgeBlock())) {
        if (verdict.rejected.length > 1) verdict.rejected.sort((a, b) => a.index - b.index);
        resolve(verdict);
      }
    } catch (error) {
      for (const { reject } of queue.splice(0)) reject(error);
    }
    if (queue.length > 0) setImmediate(this.takeTurn);
  };

  /** Returns how many cases it finished. */
  private judgeBlock(): number {
    const { decoder } = this.queue[0] as Case;
    const builder = decoder.newBlock();
    const docket: Docket = { verdicts: [], indexes: [], rows: [] };
    let finished = 0;
    for (const each of this.queue) {
      if (each.decoder !== decoder || !this.append(each, builder, docket)) break;
      finished++;
    }

    const { rejections, counts, release } = builder.finish();
    let lastRecord = -1;
    for (const { record, item, column = null, message } of rejections) {
      if (record === lastRecord) continue;
      lastRecord = record;
      const verdict = docket.verdicts[record] as Verdict;
      const element = this.stream.explode === undefined ? undefined : item;
      verdict.rejected.push({ index: docket.indexes[record] as number, column, message, element });
      if (docket.rows[record] === 0) verdict.accepted--;
    }
    // Only an event that was read to its end is rejected by a table.
    const isOneEach = builder.rows + rejections.length + counts.dropped === docket.indexes.length;
    if (!isOneEach || rejections.some(({ table }) => table === undefined)) {
      for (const verdict of docket.verdicts) verdict.areCutsRight = false;
    }
    release();
    return finished;
  }

  /** False if the block was full before the case's last event. */
  private append(current: Case, builder: BlockBuilder, { verdicts, indexes, rows }: Docket): boolean {
    const { events, verdict } = current;
    const { topic, readsKey } = this;
    const cursor = new EventCursor(topic, events);
    while (current.next < events.spans.length) {
      if (indexes.length >= BLOCK.events || (indexes.length > 0 && builder.bytes >= BLOCK.bytes)) return false;
      const { error } = events.spans[current.next] as JsonSpan;
      if (error !== undefined) {
        verdict.rejected.push({ index: current.next++, column: null, message: error });
        continue;
      }
      cursor.returnTo(current.next);
      const rowsBefore = builder.rows;
      const inRun = readsKey ? 0 : builder.appendRun(cursor, BLOCK.events - indexes.length);
      // A view's key and value lie in one buffer, which takes a copy.
      if (inRun === 0)
        builder.append(readsKey ? viewRecord({ ...cursor.message, topic, partition: 0, offset: 0 }) : cursor);
      for (let left = inRun || 1; left > 0; left--) {
        verdict.accepted++;
        verdicts.push(verdict);
        indexes.push(current.next++);
        rows.push(inRun > 0 ? 1 : builder.rows - rowsBefore);
      }
    }
    return true;
  }
}
