import type { RecordView } from '@viewgate/core';
import type { Writer } from './values/writer.ts';

/** A way of writing messages. One serves all of a decoder's blocks, so it is the place for fetched schemas. */
export interface Format {
  /** A reader serves one block at a time, and always the same writers, so it may keep what it has learnt of them. */
  newReader(): MessageReader;
  loadSchema(record: RecordView): Promise<void>;
}

export interface MessageReader {
  /**
   * Hands each item of a message to `items`. Tombstones and messages over the size limit never get here. False means
   * that a schema must be loaded first, and that `items` was not called.
   */
  read(record: RecordView, items: ItemSink): boolean;
  /** Writes a message to `root` if it is just one event, well formed. False may leave it half written. */
  readPlain(record: RecordView, root: Writer): boolean;
}

/** One event of a message. A reader may reuse one object for all of them. */
export interface Item {
  /**
   * Writes the event to `root` as one value, normally an object. It can be called several times with different roots.
   * If the bytes are malformed or nested past the limit it stops wherever it is, and returns a full sentence on why.
   */
  read(root: Writer): string | undefined;
  /** Where the event lies in the record's bytes, for a column that holds the raw message. Valid after `read`. */
  readonly start: number;
  readonly end: number;
}

/** Numbers the items of the current message, and makes rows or rejections of them. */
export interface ItemSink {
  /** The number that the next item gets. */
  readonly nextItem: number;
  /** True once the message as a whole is rejected: there is no use in reading on. */
  readonly closed: boolean;
  /** Returns what `item.read` returned. A malformed item leaves nothing behind and takes no number. */
  add(item: Item): string | undefined;
  /** Counts an item that could not be read. */
  rejectItem(message: string): void;
  /** Takes back the rows and rejections of the items from this number on. */
  retract(firstItem: number): void;
  /** Takes back all that the message gave, and leaves one rejection. */
  rejectMessage(message: string): void;
}
