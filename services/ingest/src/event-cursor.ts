import type { JsonSpan } from '@viewgate/columns';
import { type RecordCursor, type RecordHeader, type RecordView, viewRecord } from '@viewgate/core';
import type { Outgoing } from '@viewgate/kafka';
import type { Events } from './records.ts';

/** Shows the decoder a request's events in place in its body, with no keys. It stops before one that is known to be bad. */
export class EventCursor implements RecordCursor {
  readonly partition = 0;
  readonly offset = 0;
  readonly keyStart = -1;
  readonly keyEnd = -1;
  readonly bytes: Buffer;
  readonly batchSize: number;
  valueStart = 0;
  valueEnd = 0;
  private index = 0;

  constructor(
    readonly topic: string,
    private readonly events: Events,
  ) {
    this.bytes = events.body;
    this.batchSize = events.spans.length;
  }

  get timestamp(): number {
    return this.message.timestamp;
  }

  headers(): readonly RecordHeader[] {
    return this.message.headers;
  }

  /** A view's key and value lie in one buffer, which takes a copy. */
  withKey(): RecordView {
    const { topic, partition, offset, bytes, valueStart, valueEnd } = this;
    return viewRecord({ ...this.message, value: bytes.subarray(valueStart, valueEnd), topic, partition, offset });
  }

  next(): boolean {
    const index = this.index + 1;
    if (index === this.batchSize || this.events.spans[index]?.error !== undefined) return false;
    this.returnTo(index);
    return true;
  }

  mark(): number {
    return this.index;
  }

  returnTo(index: number): void {
    const { start, end } = this.events.spans[index] as JsonSpan;
    this.index = index;
    this.valueStart = start;
    this.valueEnd = end;
  }

  private get message(): Outgoing {
    return this.events.messages[this.index] as Outgoing;
  }
}
