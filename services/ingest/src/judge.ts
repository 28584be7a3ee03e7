import type { BlockBuilder, Decoder, JsonSpan } from '@viewgate/columns';
import type { StreamConfig } from '@viewgate/core';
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

/** What has gone into one block. */
interface Docket {
  records: number;
  readonly verdicts: Verdict[];
  /** By record, for those with a rejection: whose it is, which event, and whether it gave rows too. */
  readonly troubled: Map<number, { readonly verdict: Verdict; readonly index: number; readonly hasRows: boolean }>;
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
    const docket: Docket = { records: 0, verdicts: [], troubled: new Map() };
    let finished = 0;
    for (const each of this.queue) {
      if (each.decoder !== decoder || !this.append(each, builder, docket)) break;
      finished++;
    }

    const { rejections, counts, release } = builder.finish();
    for (const { record, item, column = null, message } of rejections) {
      const event = docket.troubled.get(record);
      if (!event) continue;
      // An event is named once, with its first rejection.
      docket.troubled.delete(record);
      const element = this.stream.explode === undefined ? undefined : item;
      event.verdict.rejected.push({ index: event.index, column, message, element });
      if (!event.hasRows) event.verdict.accepted--;
    }
    // Only an event that was read to its end is rejected by a table.
    const isOneEach = builder.rows + rejections.length + counts.dropped === docket.records;
    if (!isOneEach || rejections.some(({ table }) => table === undefined)) {
      for (const verdict of docket.verdicts) verdict.areCutsRight = false;
    }
    release();
    return finished;
  }

  /** False if the block was full before the case's last event. */
  private append(current: Case, builder: BlockBuilder, docket: Docket): boolean {
    const { events, verdict } = current;
    const { topic, readsKey } = this;
    const cursor = new EventCursor(topic, events);
    docket.verdicts.push(verdict);
    while (current.next < events.spans.length) {
      if (docket.records >= BLOCK.events || (docket.records > 0 && builder.bytes >= BLOCK.bytes)) return false;
      const { error } = events.spans[current.next] as JsonSpan;
      if (error !== undefined) {
        verdict.rejected.push({ index: current.next++, column: null, message: error });
        continue;
      }
      cursor.returnTo(current.next);
      const { rows, rejectionCount } = builder;
      const inRun = readsKey ? 0 : builder.appendRun(cursor, BLOCK.events - docket.records);
      if (inRun === 0) builder.append(readsKey ? cursor.withKey() : cursor);
      if (builder.rejectionCount > rejectionCount) {
        docket.troubled.set(docket.records, { verdict, index: current.next, hasRows: builder.rows > rows });
      }
      const taken = Math.max(inRun, 1);
      verdict.accepted += taken;
      docket.records += taken;
      current.next += taken;
    }
    return true;
  }
}
