import type { Likeness, RowList } from '@viewgate/core';
import type { Body } from '../storage/body.ts';
import { hashBytes } from '../storage/byte-table.ts';
import { ByteBuffer } from '../storage/bytes.ts';
import { eachStretch, isDense } from '../storage/stretches.ts';
import { Column, type Problem, type Selection } from './column.ts';

/** A column whose values all take `width` bytes, kept as ClickHouse wants them. */
export abstract class FixedColumn extends Column {
  protected readonly data: ByteBuffer = new ByteBuffer();

  constructor(
    type: string,
    problem: Problem,
    protected readonly width: number,
  ) {
    super(type, problem);
  }

  get length(): number {
    return this.data.length / this.width;
  }

  get byteSize(): number {
    return this.data.length;
  }

  protected zeros(count: number): void {
    this.data.repeat(0, this.width * count);
  }

  protected keep(length: number): void {
    this.data.length = length * this.width;
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    out.copyFrom(this.data, row * this.width, (row + 1) * this.width);
  }

  protected writeValues(body: Body, rows: Selection): void {
    const { data, width } = this;
    if (rows === undefined) body.share(data);
    else if (isDense(rows)) eachStretch(rows, (first, end) => body.out.copyFrom(data, first * width, end * width));
    else gather(data, width, rows, body.out);
  }

  /** A number's pattern is how many bytes it needs, which sets apart zero, small, large and negative. */
  override likeness(row: number, kind: Likeness): number {
    const start = row * this.width;
    let end = start + this.width;
    if (kind === 'value') return hashBytes(this.data.view, start, end, 0);
    while (end > start && this.data.bytes[end - 1] === 0) end--;
    return end - start;
  }
}

/** Adds a safe integer that fits `width` bytes. */
export function putInteger(data: ByteBuffer, width: number, value: number): void {
  const at = data.extend(width);
  setInteger(data.view, at, width, value);
}

export function setInteger(view: DataView, at: number, width: number, value: number): void {
  if (width === 4) view.setInt32(at, value | 0, true);
  else if (width === 2) view.setInt16(at, value, true);
  else if (width === 1) view.setInt8(at, value);
  else {
    view.setInt32(at, value | 0, true);
    view.setInt32(at + 4, Math.floor(value / 0x1_0000_0000), true);
    for (let i = 8; i < width; i += 4) view.setInt32(at + i, value < 0 ? -1 : 0, true);
  }
}

/** Adds `high * factor + low`, which must fit 64 bits, without the cost of a bigint. `factor` is at most 1e9. */
export function putLong(data: ByteBuffer, high: number, factor: number, low: number): void {
  const lowWord = (Math.imul(high, factor) + low) >>> 0;
  const at = data.extend(8);
  data.view.setUint32(at, lowWord, true);
  // The double is off by far less than the 2^31 that rounding forgives.
  data.view.setUint32(at + 4, Math.round((high * factor + low - lowWord) / 0x1_0000_0000), true);
}

/** Adds an integer that fits `width` bytes. */
export function putBigint(data: ByteBuffer, width: number, value: bigint): void {
  if (width < 8) {
    putInteger(data, width, Number(value));
    return;
  }
  const at = data.extend(width);
  data.view.setBigUint64(at, value, true);
  for (let i = 8; i < width; i += 8) data.view.setBigUint64(at + i, value >> BigInt(i * 8), true);
}

function gather(data: ByteBuffer, width: number, rows: RowList, out: ByteBuffer): void {
  const count = rows.length;
  if (width > 2 && width % 4 !== 0) {
    for (let i = 0; i < count; i++) out.copyFrom(data, rows[i]! * width, (rows[i]! + 1) * width);
    return;
  }
  const at = out.extend(count * width);
  const source = data.view;
  const target = out.view;
  if (width === 1) {
    for (let i = 0; i < count; i++) target.setUint8(at + i, source.getUint8(rows[i]!));
  } else if (width === 2) {
    for (let i = 0; i < count; i++) target.setInt16(at + i * 2, source.getInt16(rows[i]! * 2, true), true);
  } else if (width === 4) {
    for (let i = 0; i < count; i++) target.setInt32(at + i * 4, source.getInt32(rows[i]! * 4, true), true);
  } else {
    for (let i = 0; i < count; i++) {
      const from = rows[i]! * width;
      const to = at + i * width;
      for (let j = 0; j < width; j += 4) target.setInt32(to + j, source.getInt32(from + j, true), true);
    }
  }
}
