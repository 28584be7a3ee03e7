import type { ColumnMapping, RecordView } from '@viewgate/core';
import type { Item } from '../format.ts';
import { ArrayColumn, MapColumn } from '../types/array.ts';
import type { Writer } from '../values/writer.ts';
import type { Envelope } from './envelope.ts';
import { stepsOf } from './paths.ts';

/** Where the row that is being made comes from. */
export interface Origin {
  readonly record: RecordView;
  /** Counted from 0 within the block. */
  readonly recordNumber: number;
  /** The event as the format read it. */
  readonly event: Item;
  readonly nextItem: number;
  readonly isTombstone: boolean;
  readonly envelope: Envelope | undefined;
  readonly clock: number;
}

/** Writes a value that is not a field of the event, or returns false if there is none. */
export type Source = (origin: Origin, column: Writer) => boolean;

/** The value of the record's last header of that name. */
export function headerValue(record: RecordView, name: Buffer): Buffer | undefined {
  const headers = record.headers();
  for (let i = headers.length - 1; i >= 0; i--) if (headers[i]!.key.equals(name)) return headers[i]!.value ?? undefined;
  return undefined;
}

/** Undefined for a column that is filled from a field. */
export function sourceOf({ kafka, header, envelope, deleted }: ColumnMapping): Source | undefined {
  if (kafka === 'topic') return topicSource();
  if (kafka !== undefined) return KAFKA_SOURCES[kafka];
  if (header !== undefined) {
    const name = Buffer.from(header);
    return ({ record }, column) => {
      const value = headerValue(record, name);
      return value !== undefined && writeText(column, value, 0, value.length);
    };
  }
  if (envelope !== undefined) {
    const steps = stepsOf(envelope).map((step) => Buffer.from(step));
    return (origin, column) => !origin.isTombstone && origin.envelope!.write(steps, column);
  }
  if (!deleted) return undefined;
  return (origin, column) => writeInteger(column, origin.isTombstone || origin.envelope?.isDelete ? 1 : 0);
}

const KAFKA_SOURCES = {
  partition: ({ record }, column) => writeInteger(column, record.partition),
  offset: ({ record }, column) => writeInteger(column, record.offset),
  key: ({ record }, column) => writeText(column, record.bytes, record.keyStart, record.keyEnd),
  value: ({ record, event, isTombstone }, column) =>
    !isTombstone && writeText(column, record.bytes, event.start, event.end),
  timestamp: ({ record }, column) => {
    if (record.timestamp >= 0) column.time(record.timestamp, 3, 'instant');
    return record.timestamp >= 0;
  },
  headers: ({ record }, column) => {
    if (column instanceof ArrayColumn && !(column instanceof MapColumn)) writePairs(record, column);
    else {
      const members = column.beginObject();
      for (const { key, value } of record.headers()) writeNullable(members.member(key, 0, key.length), value);
      members.endObject();
    }
    return true;
  },
} satisfies Record<string, Source>;

function topicSource(): Source {
  let topic = '';
  let bytes = Buffer.alloc(0);
  return ({ record }, column) => {
    if (record.topic !== topic) {
      topic = record.topic;
      bytes = Buffer.from(topic);
    }
    return writeText(column, bytes, 0, bytes.length);
  };
}

function writePairs(record: RecordView, column: Writer): void {
  const pairs = column.beginArray();
  for (const { key, value } of record.headers()) {
    const pair = pairs.element().beginArray();
    writeNullable(pair.element(), key);
    writeNullable(pair.element(), value);
    pair.endArray();
  }
  pairs.endArray();
}

function writeNullable(column: Writer, value: Buffer | null): void {
  if (value === null) column.null();
  else column.text(value, 0, value.length);
}

function writeInteger(column: Writer, value: number): boolean {
  column.integer(value);
  return true;
}

function writeText(column: Writer, bytes: Buffer, start: number, end: number): boolean {
  if (start >= 0) column.text(bytes, start, end);
  return start >= 0;
}
