import type { RowList } from '@viewgate/core';

export function allRows(count: number): RowList {
  const rows = new Uint32Array(count);
  for (let row = 0; row < count; row++) rows[row] = row;
  return rows;
}

/** Much faster than a typed array's own `filter`, and gives the same list back when nothing is left out. */
export function keepRows(rows: RowList, keep: (row: number) => boolean): RowList {
  const kept = new Uint32Array(rows.length);
  let count = 0;
  for (let at = 0; at < rows.length; at++) if (keep(rows[at]!)) kept[count++] = rows[at]!;
  return count === rows.length ? rows : kept.subarray(0, count);
}

/** `rows` must be ascending, as every list in this package is. */
export function without(rows: RowList, omitted: ReadonlyMap<number, unknown>): RowList {
  if (omitted.size === 0) return rows;
  if (omitted.size > rows.length) return keepRows(rows, (row) => !omitted.has(row));
  const kept = new Uint32Array(rows.length);
  let [from, count] = [0, 0];
  for (const row of Uint32Array.from(omitted.keys()).sort()) {
    for (; from < rows.length && rows[from]! < row; from++) kept[count++] = rows[from]!;
    if (rows[from] === row) from++;
  }
  if (from === count) return rows;
  kept.set(rows.subarray(from), count);
  return kept.subarray(0, count + rows.length - from);
}

export function sameRows(a: RowList, b: RowList): boolean {
  const bytes = (rows: RowList): Uint8Array => new Uint8Array(rows.buffer, rows.byteOffset, rows.byteLength);
  return a === b || Buffer.compare(bytes(a), bytes(b)) === 0;
}
