import type { DecodedBlock, RecordCursor, RecordView } from '@viewgate/core';

/** Turns one stream's messages into rows for its tables. Made anew when a table's columns change. */
export interface Decoder {
  newBlock(): BlockBuilder;
  /** Fetches the schema that `append` lacked. Throws a passing `Fault` while the registry is away. */
  loadSchema(record: RecordView): Promise<void>;
  /** Lets go of the buffers that it keeps for the next blocks. */
  shrink(): void;
}

export interface BlockBuilder {
  /** The time that fills clock columns from now on, in milliseconds since the epoch. */
  clock: number;
  /** Over all tables. */
  readonly rows: number;
  readonly rejectionCount: number;
  /** The memory that rows and rejections take. */
  readonly bytes: number;
  /**
   * Adds the record's rows and rejections; bad input never throws. False means that nothing was added and the record
   * was not counted: await `loadSchema`, then append it again.
   */
  append(record: RecordView): boolean;
  /**
   * The quick way for a batch: appends the cursor's record and some after it, `most` at most, and leaves the cursor on the
   * last of them. 0 means that this record needs `append`.
   */
  appendRun(cursor: RecordCursor, most: number): number;
  finish(): DecodedBlock;
}
