import type { KafkaRecord } from './record.ts';

export type Stage = 'decode' | 'table' | 'view';

export interface LetterError {
  readonly message: string;
  /** ClickHouse's code and its name, where the server refused the row. */
  readonly code?: number;
  readonly name?: string;
  /** The column that could not take its value. */
  readonly column?: string;
  /**
   * Absent when the row was seen to fail alone. `set`: it fails only together with other rows, as in an aggregate.
   * `presumed`: in a flood, it was not tried alone because every sampled row like it failed.
   */
  readonly scope?: 'set' | 'presumed';
}

/** Where rows of one record went missing, and why. */
export interface Miss {
  readonly stage: Stage;
  /** The table that the rows were bound for; unknown for a message too broken to route. */
  readonly table?: string;
  /** With several shards, the one that the rows were bound for. For a `view` letter, its table has them. */
  readonly shard?: string;
  /** The views from that table down to the one that threw. A `table` letter has a path if `reject_row` caused it. */
  readonly path: readonly string[];
  /** The items of the message that are meant, ascending; absent for the whole message. */
  readonly items?: readonly number[];
  /** How many items the message has: if that changes, `items` no longer means the same ones. */
  readonly itemCount?: number;
  readonly error: LetterError;
}

export interface Letter extends Miss {
  /** A function of the block, the record's position, the stage, the table and the path. */
  readonly id: string;
  readonly stream: string;
  /** The stream's consumer group, which tells apart deployments that read one topic. */
  readonly group: string;
  /** The block or replay that wrote the letter. */
  readonly block: string;
  /** The time of the block that first read the record, in milliseconds since the epoch. */
  readonly time: number;
  readonly record: KafkaRecord;
  /** The value is a whole record batch, as the broker stored it, that could not be unpacked. */
  readonly isBatch?: boolean;
  /** The value is a row of `table` as JSON, which a rebuild read from ClickHouse. No Kafka record is behind it. */
  readonly isRow?: boolean;
  /** What a person corrected the value to. Replay reads it in place of the record's own. */
  readonly mended?: Buffer;
  /** The latest replay in which it failed again. */
  readonly attempt?: string;
}
