import type { Likeness } from '@viewgate/core';
import type { Body } from '../storage/body.ts';
import type { ByteBuffer } from '../storage/bytes.ts';
import { NumberList } from '../storage/lists.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import { Column, type Family, type Problem, type Selection } from './column.ts';
import { TupleColumn } from './tuple.ts';

export class ArrayColumn extends Column implements Elements {
  readonly family: Family;
  protected readonly ends: NumberList = new NumberList();
  /** How many elements there are, those of an unfinished array included. */
  protected total = 0;

  constructor(
    problem: Problem,
    readonly elements: Column,
    type = `Array(${elements.wireType})`,
    family = elements.family,
  ) {
    super(type, problem);
    this.family = family;
    this.native = elements.native;
  }

  get length(): number {
    return this.ends.length;
  }

  get byteSize(): number {
    return this.ends.length * 4 + this.elements.byteSize;
  }

  override get nullableType(): undefined {
    return undefined;
  }

  sizeOf(row: number): number {
    return this.ends.values[row]! - this.ends.startOf(row);
  }

  override beginArray(): Elements {
    return this;
  }

  element(): Writer {
    this.total++;
    return this.elements;
  }

  endArray(): void {
    this.ends.push(this.total);
  }

  override writePrefix(out: ByteBuffer): void {
    this.elements.writePrefix(out);
  }

  override likeness(row: number, kind: Likeness): number {
    return kind === 'pattern' ? this.sizeOf(row) : super.likeness(row, kind);
  }

  protected zeros(count: number): void {
    for (let i = 0; i < count; i++) this.endArray();
  }

  protected keep(length: number): void {
    this.ends.length = length;
    this.total = this.ends.startOf(length);
    this.elements.truncate(this.total);
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    out.varint(this.sizeOf(row));
    for (let i = this.ends.startOf(row); i < this.ends.values[row]!; i++) this.elements.writeRowBinary(out, i);
  }

  protected writeValues(body: Body, rows: Selection): void {
    const count = rows?.length ?? this.length;
    let total = 0;
    for (let i = 0; i < count; i++) {
      total += this.sizeOf(rows === undefined ? i : rows[i]!);
      body.out.int64(total);
    }
    this.elements.writeNative(body, rows && this.elementsOf(rows, total));
  }

  private elementsOf(rows: Uint32Array, total: number): Uint32Array {
    const selected = new Uint32Array(total);
    let at = 0;
    for (let i = 0; i < rows.length; i++) {
      const end = this.ends.values[rows[i]!]!;
      for (let element = this.ends.startOf(rows[i]!); element < end; element++) selected[at++] = element;
    }
    return selected;
  }
}

/** To ClickHouse a map is an array of pairs, and it can be given as one too. */
export class MapColumn extends ArrayColumn implements Members {
  constructor(
    problem: Problem,
    private readonly keys: Column,
    private readonly values: Column,
    private readonly pairs = new TupleColumn(problem, [keys, values], ['key', 'value']),
  ) {
    super(problem, pairs, `Map(${keys.wireType}, ${values.wireType})`, values.family);
  }

  override beginObject(): Members {
    return this;
  }

  member(bytes: Buffer, start: number, end: number): Writer {
    this.total++;
    this.pairs.countDirectWrite();
    this.keys.text(bytes, start, end);
    return this.values;
  }

  endObject(): void {
    this.endArray();
  }
}
