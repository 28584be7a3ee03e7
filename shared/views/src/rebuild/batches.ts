import { type ClickHouse, quoteString, type TableName } from '@viewgate/clickhouse';
import type { RowList } from '@viewgate/core';

/** The next row to read of a table that never merges. Parts are only ever added, with higher numbers. */
export interface Cursor {
  readonly part: number;
  readonly offset: number;
}

export interface Part {
  readonly name: string;
  readonly number: number;
  readonly rows: number;
  readonly bytes: number;
}

/** A slice of one large part, or several whole small ones. Its rows are numbered from 0. */
export interface Batch {
  readonly start: Cursor;
  readonly next: Cursor;
  readonly parts: readonly Part[];
  readonly rows: number;
}

export const START: Cursor = { part: 0, offset: 0 };

const MOST_BYTES = 64 << 20;
const MOST_PARTS = 100;

export function readParts(clickhouse: ClickHouse, { database, table }: TableName): Promise<Part[]> {
  return clickhouse.rows(
    `SELECT name, min_block_number AS number, rows, data_uncompressed_bytes AS bytes FROM system.parts
     WHERE active AND rows > 0 AND database = {database:String} AND table = {table:String} ORDER BY number`,
    { database, table },
  );
}

/** A function of the parts and the cursor alone, so that a batch is the same when it is done again. */
export function* batchesOf(parts: readonly Part[], from: Cursor, mostRows: number): Generator<Batch> {
  const share = ({ rows, bytes }: Part): number => Math.max(rows / mostRows, bytes / MOST_BYTES, 1 / MOST_PARTS);
  const after = ({ number }: Part): Cursor => ({ part: number + 1, offset: 0 });
  const left = parts.filter(({ number }) => number >= from.part);
  for (let at = 0; at < left.length; ) {
    const first = left[at] as Part;
    const group: Part[] = [];
    for (let filled = 0; at < left.length && filled + share(left[at] as Part) <= 1; at++) {
      group.push(left[at] as Part);
      filled += share(left[at] as Part);
    }
    const last = group.at(-1);
    if (last) {
      const rows = group.reduce((sum, part) => sum + part.rows, 0);
      yield { start: { part: first.number, offset: 0 }, next: after(last), parts: group, rows };
      continue;
    }
    const size = Math.ceil(first.rows / Math.ceil(share(first)));
    for (let offset = first.number === from.part ? from.offset : 0; offset < first.rows; offset += size) {
      const next = offset + size < first.rows ? { part: first.number, offset: offset + size } : after(first);
      yield { start: { part: first.number, offset }, next, parts: [first], rows: Math.min(size, first.rows - offset) };
    }
    at++;
  }
}

function firstRows(parts: readonly Part[]): number[] {
  return parts.map((_, index) => parts.slice(0, index).reduce((sum, { rows }) => sum + rows, 0));
}

/** SQL for a row's number within its batch. */
export function rowNumber({ parts, start }: Batch): string {
  if (parts.length === 1) return `toUInt32(_part_offset - ${start.offset})`;
  const bases = firstRows(parts);
  const names = parts.map(({ name }) => quoteString(name));
  return `toUInt32(_part_offset + transform(toString(_part), [${names}], [${bases}], 0))`;
}

/** SQL that picks these rows, which are ascending and not none, in a form that lets the server skip the others. */
export function rowCondition(batch: Batch, rows: RowList): string {
  const [first, last] = [rows[0] as number, rows.at(-1) as number];
  const bases = firstRows(batch.parts);
  const parts = batch.parts.filter((part, index) => bases[index]! + part.rows > first && bases[index]! <= last);
  const { offset } = batch.start;
  const span =
    batch.parts.length === 1
      ? `_part_offset BETWEEN ${offset + first} AND ${offset + last}`
      : `${rowNumber(batch)} BETWEEN ${first} AND ${last}`;
  const condition = `_part IN (${parts.map(({ name }) => quoteString(name))}) AND ${span}`;
  const missing = last - first + 1 - rows.length;
  if (missing === 0) return condition;

  const among = (list: Iterable<number>): string => `IN (SELECT arrayJoin(CAST('[${list}]' AS Array(UInt32))))`;
  if (missing > rows.length) return `${condition} AND ${rowNumber(batch)} ${among(rows)}`;
  const gaps: number[] = [];
  for (let at = 1; at < rows.length; at++) for (let row = rows[at - 1]! + 1; row < rows[at]!; row++) gaps.push(row);
  return `${condition} AND ${rowNumber(batch)} NOT ${among(gaps)}`;
}
