import type { DecodedBlock, RecordView } from '@viewgate/core';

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
  /** The memory that rows and rejections take. */
  readonly bytes: number;
  /**
   * Adds the record's rows and rejections; bad input never throws. False means that nothing was added and the record
   * was not counted: await `loadSchema`, then append it again.
   */
  append(record: RecordView): boolean;
  finish(): DecodedBlock;
}
