import type { RecordView } from '@viewgate/core';
import type { Item, ItemSink } from '../format.ts';
import type { Writer } from '../values/writer.ts';
import { Malformed, type Read, type Wire } from './wire.ts';

/** A compiled schema. It reads the record's value from `from` on, which is past the header if there is one. */
export interface Payload {
  read(record: RecordView, from: number, items: ItemSink): void;
  /** As `MessageReader.readPlain`. */
  readPlain(record: RecordView, from: number, root: Writer): boolean;
}

/** For messages that are one event. */
export class SinglePayload<W extends Wire> implements Payload {
  constructor(private readonly item: BinaryItem<W>) {}

  read({ bytes, valueStart, valueEnd }: RecordView, from: number, items: ItemSink): void {
    this.item.addTo(items, bytes, valueStart, from, valueEnd);
  }

  readPlain({ bytes, valueEnd }: RecordView, from: number, root: Writer): boolean {
    return this.item.readFrom(bytes, from, valueEnd, root) === undefined;
  }
}

/** One event, to be read with one schema. */
export class BinaryItem<W extends Wire> implements Item {
  start = 0;
  end = 0;
  private from = 0;
  private bytes: Buffer = Buffer.alloc(0);

  constructor(
    private readonly wire: W,
    private readonly readValue: Read<W>,
    /** Such as "Avro schema 7". */
    private readonly schemaName: string,
  ) {}

  /** The event lies between `start` and `end`, and its value begins at `from`. False if the message was rejected. */
  addTo(items: ItemSink, bytes: Buffer, start: number, from: number, end: number): boolean {
    if (this.bytes !== bytes) this.bytes = bytes;
    this.start = start;
    this.from = from;
    this.end = end;
    const cause = items.add(this);
    if (cause !== undefined) items.rejectMessage(cause);
    return cause === undefined;
  }

  read(root: Writer): string | undefined {
    return this.readFrom(this.bytes, this.from, this.end, root);
  }

  readFrom(bytes: Buffer, from: number, end: number, root: Writer): string | undefined {
    const { wire } = this;
    wire.open(bytes, from, end);
    try {
      this.readValue(wire, root);
      return undefined;
    } catch (error) {
      return explainMalformed(error, this.schemaName);
    }
  }
}

/** Anything but `Malformed` is a bug, and is thrown on. */
export function explainMalformed(error: unknown, schemaName: string): string {
  if (!(error instanceof Malformed)) throw error;
  return `The message cannot be read with ${schemaName}: ${error.reason}.`;
}
