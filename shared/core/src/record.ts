export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** Offsets are plain numbers: at ten million records a second, 2^53 lasts 28 years for one partition. */
export interface Position extends TopicPartition {
  readonly offset: number;
}

export interface RecordHeader {
  readonly key: Buffer;
  readonly value: Buffer | null;
}

/** What a producer sends. */
export interface Message {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: readonly RecordHeader[];
  /** Milliseconds since the epoch. */
  readonly timestamp: number;
}

/** A record that owns its bytes, for use off the hot path. */
export interface KafkaRecord extends Message, Position {}

/** A window on one record inside a larger buffer. Readers reuse one view for every record, so never keep it. */
export interface RecordView extends Position {
  readonly timestamp: number;
  readonly bytes: Buffer;
  /** -1 for a null key. */
  readonly keyStart: number;
  readonly keyEnd: number;
  /** -1 for a tombstone. */
  readonly valueStart: number;
  readonly valueEnd: number;
  headers(): readonly RecordHeader[];
}

export interface RecordCursor extends RecordView {
  /** Moves to the next record; false at the end of the batch. */
  next(): boolean;
  /** How many records the batch has. */
  readonly batchSize: number;
  /** Names the current record, for `returnTo`. */
  mark(): number;
  returnTo(mark: number): void;
}

/**
 * One committed batch, kept as the broker sent it, or several small ones joined. A block holds on to these, and they are
 * small while compressed.
 */
export interface RecordBatch extends TopicPartition {
  /** The first offset that `open` can yield: the batch's own, or the fetch's if that lies inside the batch. */
  readonly firstOffset: number;
  readonly nextOffset: number;
  /** The whole batch, header included. */
  readonly stored: Buffer;
  readonly size: number;
  /** The same batch, stored in `target` from `at` on. */
  copyTo(target: Buffer, at: number): RecordBatch;
  /**
   * Decompresses, anew on each call, perhaps into `spare`. A batch that is unreadable is so for good, since its checksum
   * was right.
   */
  open(spare?: Buffer): RecordCursor | UnreadableBatch;
}

export interface UnreadableBatch {
  readonly unreadable: string;
}

export function partitionKey({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

export function copyRecord(view: RecordView): KafkaRecord {
  return {
    topic: view.topic,
    partition: view.partition,
    offset: view.offset,
    timestamp: view.timestamp,
    key: copyOf(view.bytes, view.keyStart, view.keyEnd),
    value: copyOf(view.bytes, view.valueStart, view.valueEnd),
    headers: view.headers().map(({ key, value }) => ({ key: Buffer.from(key), value: value && Buffer.from(value) })),
  };
}

function copyOf(bytes: Buffer, start: number, end: number): Buffer | null {
  if (start < 0) return null;
  const copy = Buffer.allocUnsafe(end - start);
  bytes.copy(copy, 0, start, end);
  return copy;
}

export function viewRecord(record: KafkaRecord): RecordView {
  const { key, value } = record;
  const keyLength = key?.length ?? 0;
  const bytes = key && value ? Buffer.concat([key, value]) : (key ?? value ?? Buffer.alloc(0));
  return {
    topic: record.topic,
    partition: record.partition,
    offset: record.offset,
    timestamp: record.timestamp,
    bytes,
    keyStart: key ? 0 : -1,
    keyEnd: key ? keyLength : -1,
    valueStart: value ? keyLength : -1,
    valueEnd: value ? bytes.length : -1,
    headers: () => record.headers,
  };
}
