import type { RecordView } from '@viewgate/core';
import type { Item, ItemSink, MessageReader } from '../format.ts';
import { DISCARD, type Writer } from '../values/writer.ts';

/** Takes a message's one item, and closes at anything else. */
export class PlainSink implements ItemSink {
  nextItem = 0;
  closed = false;
  private root: Writer = DISCARD;

  /** As `MessageReader.readPlain`. */
  take(reader: MessageReader, record: RecordView, root: Writer): boolean {
    if (this.root !== root) this.root = root;
    this.nextItem = 0;
    this.closed = false;
    return reader.read(record, this) && this.nextItem === 1 && !this.closed;
  }

  add(item: Item): string | undefined {
    if (this.nextItem++ === 0) return item.read(this.root);
    this.closed = true;
    return item.read(DISCARD);
  }

  rejectItem(): void {
    this.closed = true;
  }

  retract(): void {
    this.closed = true;
  }

  rejectMessage(): void {
    this.closed = true;
  }
}
