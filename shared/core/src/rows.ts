export interface ColumnSpec {
  readonly name: string;
  /** As `system.columns` spells it. */
  readonly type: string;
  readonly defaultKind: '' | 'DEFAULT' | 'MATERIALIZED' | 'ALIAS' | 'EPHEMERAL';
  readonly defaultExpression: string;
}

/** What a decoder must know about a table to fill it. */
export interface TableShape {
  /** `db.name`. */
  readonly name: string;
  readonly columns: readonly ColumnSpec[];
  /** The zone of time columns that name none. */
  readonly serverTimezone: string;
  /** Whether the server's Date32 and DateTime64 hold the years 0 to 9999, as on 26.12, and not just 1900 to 2299. */
  readonly wideDates?: boolean;
  /** Columns that the partition key or a TTL reads: a missing time there is a rejection, not 1970. */
  readonly retentionColumns: readonly string[];
  /**
   * Time columns whose DEFAULT or MATERIALIZED expression is just the clock. They are filled from the block's time, so
   * that every send of the block holds the same values.
   */
  readonly clockColumns: readonly string[];
}

/** Row numbers within one `TableRows`. */
export type RowList = Uint32Array;

/** The body of one INSERT, which the server parses as a single chunk. */
export interface EncodedRows {
  readonly format: string;
  readonly columns: readonly string[];
  readonly body: readonly Buffer[];
  /** What the server needs to read this body, beyond the settings of every insert. */
  readonly settings?: Readonly<Record<string, string>>;
}

/** How two rows can resemble each other in a column: an equal value, or the same pattern of digits, letters and signs. */
export type Likeness = 'value' | 'pattern';

/** The rows that a block holds for one table, numbered in the order that they were appended. */
export interface TableRows {
  readonly table: string;
  readonly count: number;
  /** With `dedupe`: a stable 128-bit hash of each row's key, four words a row; all zeros for a row that has no key. */
  readonly keyHashes?: Uint32Array;
  /** Which of the appended records gave this row, counted from 0. */
  recordOf(row: number): number;
  /** Which item of its message gave this row: an element of an array, or a line. */
  itemOf(row: number): number;
  /** Holds those rows and no trace of any other. They keep their order. With `wanted`, it may leave out other columns. */
  encode(rows: RowList, wanted?: readonly string[]): EncodedRows;
  /** A hash for each of `rows` that is equal where they are alike in that column; undefined if the column is not sent. */
  likeness(rows: RowList, column: string, kind: Likeness): Uint32Array | undefined;
}

/** A message, or one item of it, that gave no row. */
export interface Rejection {
  readonly record: number;
  /** Undefined when the message as a whole is at fault. */
  readonly item: number | undefined;
  readonly table: string | undefined;
  readonly column: string | undefined;
  /** A full sentence that names the column and the cause. */
  readonly message: string;
}

export interface DecodeCounts {
  readonly tombstones: number;
  /** Items that a route dropped. */
  readonly dropped: number;
  /** By name, up to a bounded number of names. */
  readonly unknownFields: ReadonlyMap<string, number>;
  readonly missingColumns: ReadonlyMap<string, number>;
}

export interface DecodedBlock {
  /** Only tables that have rows. */
  readonly tables: readonly TableRows[];
  readonly rejections: readonly Rejection[];
  readonly counts: DecodeCounts;
  /** How many items a record's message has, whatever became of them. */
  itemsIn(record: number): number;
  /** Hands the buffers back for a later block. Nothing of this block, encoded bodies included, may be used afterwards. */
  release(): void;
}
