import type { Likeness } from '@viewgate/core';
import type { Body } from '../storage/body.ts';
import { hashBytes, mixIn } from '../storage/byte-table.ts';
import { ByteBuffer, copyShort, LOOP_COPY_LIMIT, viewOf } from '../storage/bytes.ts';
import { NumberList } from '../storage/lists.ts';
import { eachStretch } from '../storage/stretches.ts';
import { JsonText } from '../values/json-text.ts';
import type { Elements, Members } from '../values/writer.ts';
import { Column, type Family, type Problem, type Selection } from './column.ts';
import type { Tokens } from './tokens.ts';

const TRUE = Buffer.from('true');
const FALSE = Buffer.from('false');

/** A column that takes every value, as its JSON text if it is not a string. */
export abstract class TextColumn extends Column {
  readonly family: Family = 'string';
  private readonly json: JsonText = new JsonText(this);

  override bool(value: boolean): void {
    this.text(value ? TRUE : FALSE, 0, value ? 4 : 5);
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    this.text(bytes, start, end);
  }

  override beginArray(): Elements {
    return this.json.reset().beginArray();
  }

  override beginObject(): Members {
    return this.json.reset().beginObject();
  }
}

/** String, or with a width, FixedString. The values lie as both Native and RowBinary spell them. */
export class StringColumn extends TextColumn {
  readonly data: ByteBuffer = new ByteBuffer();
  private readonly ends: NumberList = new NumberList();

  constructor(
    problem: Problem,
    private readonly width = 0,
  ) {
    super(width === 0 ? 'String' : `FixedString(${width})`, problem);
  }

  get length(): number {
    return this.ends.length;
  }

  get byteSize(): number {
    return this.data.length + this.ends.length * 4;
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const { data, width } = this;
    if (width === 0 && end - start <= LOOP_COPY_LIMIT) {
      const at = data.extend(1 + end - start);
      data.view.setUint8(at, end - start);
      copyShort(viewOf(bytes), start, end - start, data.view, at + 1);
    } else if (width === 0) {
      data.varint(end - start);
      data.copy(bytes, start, end);
    } else if (end - start <= width) {
      data.copy(bytes, start, end);
      data.repeat(0, width - (end - start));
    } else this.problem.note(`it is longer than ${width} bytes`);
    this.ends.push(data.length);
  }

  override takeTokens({ words, view }: Tokens, from: number, to: number): number {
    const { data, ends } = this;
    if (this.width > 0) return from;
    const target = data.reserve(((to - from) >> 1) * (LOOP_COPY_LIMIT + 1));
    const endValues = ends.reserve((to - from) >> 1);
    let { length } = data;
    let row = ends.length;
    let at = from;
    for (; at < to; at += 2) {
      const start = words[at]!;
      const end = words[at + 1]!;
      if (end < 0 || end - start > LOOP_COPY_LIMIT) break;
      target.setUint8(length, end - start);
      copyShort(view, start, end - start, target, length + 1);
      length += 1 + end - start;
      endValues[row++] = length;
    }
    data.length = length;
    ends.length = row;
    return at;
  }

  /** Where the row's own bytes start in `data`. */
  startOf(row: number): number {
    let at = this.ends.startOf(row);
    if (this.width === 0) while (this.data.bytes[at++]! > 0x7f);
    return at;
  }

  endOf(row: number): number {
    return this.ends.values[row]!;
  }

  override likeness(row: number, kind: Likeness): number {
    return textLikeness(this.data, this.startOf(row), this.endOf(row), kind);
  }

  protected zeros(count: number): void {
    const size = this.width || 1;
    const start = this.data.length;
    this.data.repeat(0, size * count);
    for (let i = 1; i <= count; i++) this.ends.push(start + size * i);
  }

  protected keep(length: number): void {
    this.ends.length = length;
    this.data.length = this.ends.startOf(length);
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    out.copyFrom(this.data, this.ends.startOf(row), this.ends.values[row]!);
  }

  protected writeValues(body: Body, rows: Selection): void {
    const { data, ends } = this;
    if (rows === undefined) body.share(data);
    else eachStretch(rows, (first, end) => body.out.copyFrom(data, ends.startOf(first), ends.startOf(end)));
  }
}

/** In a pattern, a run of digits counts as one digit and a run of letters as one letter. */
export function textLikeness(data: ByteBuffer, start: number, end: number, kind: Likeness): number {
  if (kind === 'value') return hashBytes(data.view, start, end, 0);
  let hash = 1;
  let previous = -1;
  for (let at = start; at < end; at++) {
    const byte = data.bytes[at]!;
    const isLetter = byte > 0x7f || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x7a);
    const sort = isLetter ? 0x61 : byte >= 0x30 && byte <= 0x39 ? 0x30 : byte;
    if (sort !== previous) hash = mixIn(hash, sort);
    previous = sort;
  }
  return hash;
}
