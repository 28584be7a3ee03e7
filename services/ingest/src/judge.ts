import { setImmediate } from 'node:timers/promises';
import type { Decoder, JsonSpan } from '@viewgate/columns';
import { type Message, type RecordHeader, type RecordView, type StreamConfig, viewRecord } from '@viewgate/core';
import type { Events } from './records.ts';
import type { RejectedEvent } from './refusal.ts';

/** Rows are thrown away, and other work has a turn, this often. */
const SLICE = { events: 4_096, bytes: 4 * 2 ** 20 };

export interface Verdict {
  accepted: number;
  readonly rejected: RejectedEvent[];
}

/** Shows the decoder one event after another, in place in the body. */
class EventView implements RecordView {
  readonly partition = 0;
  readonly offset = 0;
  readonly keyStart = -1;
  readonly keyEnd = -1;
  valueStart = 0;
  valueEnd = 0;

  constructor(
    readonly topic: string,
    readonly bytes: Buffer,
    public message: Message,
  ) {}

  get timestamp(): number {
    return this.message.timestamp;
  }

  headers(): readonly RecordHeader[] {
    return this.message.headers;
  }
}

/** Decodes each record as the consumer will, and keeps only what it had to say. */
export class Judge {
  private readonly readsKey: boolean;

  constructor(
    private readonly stream: StreamConfig,
    private readonly topic: string,
  ) {
    const { routes, columns } = stream;
    this.readsKey = routes.some(({ when }) => when.key) || Object.values(columns).some(({ kafka }) => kafka === 'key');
  }

  async judge(decoder: Decoder, events: Events): Promise<Verdict> {
    const verdict: Verdict = { accepted: 0, rejected: [] };
    for (let next = 0; next < events.spans.length; ) {
      if (next > 0) await setImmediate();
      next = this.judgeSlice(decoder, events, next, verdict);
    }
    verdict.rejected.sort((a, b) => a.index - b.index);
    return verdict;
  }

  /** Returns the index of the first event that it left. */
  private judgeSlice(decoder: Decoder, { body, spans, messages }: Events, first: number, verdict: Verdict): number {
    const builder = decoder.newBlock();
    const view = new EventView(this.topic, body, messages[first] as Message);
    const indexes: number[] = [];
    const rowCounts: number[] = [];
    const end = Math.min(spans.length, first + SLICE.events);
    let index = first;
    for (; index < end && (index === first || builder.bytes < SLICE.bytes); index++) {
      const span = spans[index] as JsonSpan;
      if (span.error !== undefined) {
        verdict.rejected.push({ index, column: null, message: span.error });
        continue;
      }
      const message = messages[index] as Message;
      view.message = message;
      view.valueStart = span.start;
      view.valueEnd = span.end;
      const rowsBefore = builder.rows;
      // A view's key and value lie in one buffer, which takes a copy.
      builder.append(this.readsKey ? viewRecord({ ...message, topic: this.topic, partition: 0, offset: 0 }) : view);
      indexes.push(index);
      rowCounts.push(builder.rows - rowsBefore);
    }

    const block = builder.finish();
    verdict.accepted += indexes.length;
    let lastRecord = -1;
    for (const { record, item, column = null, message } of block.rejections) {
      if (record === lastRecord) continue;
      lastRecord = record;
      const element = this.stream.explode === undefined ? undefined : item;
      verdict.rejected.push({ index: indexes[record] as number, column, message, element });
      if (rowCounts[record] === 0) verdict.accepted--;
    }
    block.release();
    return index;
  }
}
