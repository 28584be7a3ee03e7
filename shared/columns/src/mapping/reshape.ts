import type { DecodingConfig } from '@viewgate/core';
import type { Item } from '../format.ts';
import { Recording, Tag } from '../values/recording.ts';
import type { Writer } from '../values/writer.ts';
import { Envelope } from './envelope.ts';
import { stepsOf } from './paths.ts';

/** What can give one row. */
export type RowReader = Pick<Item, 'read'>;

export interface RowSink {
  readonly closed: boolean;
  addRow(row: RowReader): string | undefined;
  drop(): void;
  rejectItem(message: string): void;
}

/** Takes an event out of its envelope and makes a row of each element of its array, as the config asks. */
export class Reshaper implements RowReader {
  readonly envelope: Envelope | undefined;
  private readonly recording: Recording = new Recording();
  private readonly steps: readonly Buffer[];
  /** The nodes from the row down to the array, which is replaced by each element in turn. */
  private readonly trail: number[] = [];
  private element = 0;

  constructor(private readonly config: DecodingConfig) {
    this.envelope = config.envelope && new Envelope(this.recording);
    this.steps = config.explode === undefined ? [] : stepsOf(config.explode).map((step) => Buffer.from(step));
  }

  /** Returns what `event.read` returned. */
  add(event: Item, isTombstone: boolean, rows: RowSink): string | undefined {
    const malformed = event.read(this.recording.reset());
    if (malformed !== undefined) return malformed;
    const row = (isTombstone ? this.envelope?.unwrap() : this.envelope?.open()) ?? 0;
    this.trail.length = 0;
    if (typeof row === 'string') rows.rejectItem(row);
    else if (this.steps.length > 0 && !isTombstone) this.explode(row, rows);
    else {
      this.element = row;
      rows.addRow(this);
    }
    return undefined;
  }

  read(root: Writer): undefined {
    this.write(0, root);
  }

  private explode(row: number, rows: RowSink): void {
    const { recording, trail } = this;
    trail.push(row);
    for (const step of this.steps) trail.push(recording.find(trail.at(-1)!, step));
    const array = trail.at(-1)!;
    if (array < 0 || (recording.tagOf(array) !== Tag.array && recording.tagOf(array) !== Tag.null)) {
      rows.rejectItem(`The event has no array at ${this.steps.join('.')}.`);
      return;
    }
    const [first, end] = [recording.startOf(array), recording.endOf(array)];
    let count = 0;
    for (let node = first; node < end; node = recording.endOf(node)) count++;
    if (count === 0) rows.drop();
    else if (count * (recording.endOf(row) - row - (end - first)) > 2 * this.config.limits.rows_size) {
      rows.rejectItem(`The event's other fields, repeated for each of its ${count} elements, pass limits.rows_size.`);
    } else {
      for (this.element = first; this.element < end && !rows.closed; this.element = recording.endOf(this.element)) {
        rows.addRow(this);
      }
    }
  }

  /** The way to the element is written last, so that the element's fields win over those around it. */
  private write(level: number, writer: Writer): void {
    const { recording, trail } = this;
    if (level + 1 >= trail.length) {
      recording.replay(this.element, writer);
      return;
    }
    const members = writer.beginObject();
    const end = recording.endOf(trail[level]!);
    for (let key = recording.startOf(trail[level]!); key < end; key = recording.endOf(recording.endOf(key))) {
      const value = recording.endOf(key);
      if (value !== trail[level + 1]) recording.replay(value, recording.memberAt(key, members));
    }
    const step = this.steps[level]!;
    this.write(level + 1, members.member(step, 0, step.length));
    members.endObject();
  }
}
