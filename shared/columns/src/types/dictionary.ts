import type { Likeness } from '@viewgate/core';
import type { Body } from '../storage/body.ts';
import { ByteTable } from '../storage/byte-table.ts';
import type { ByteBuffer } from '../storage/bytes.ts';
import { type Flags, NumberList } from '../storage/lists.ts';
import type { Problem, Selection } from './column.ts';
import { TextColumn, textLikeness } from './strings.ts';
import type { Tokens } from './tokens.ts';

const EMPTY = Buffer.alloc(0);
/** Flags of Native's index type: the keys come with this block, and replace any earlier ones. */
const OWN_KEYS = (1 << 9) | (1 << 10);

/** LowCardinality(String). */
export class DictionaryColumn extends TextColumn {
  private readonly entries: ByteTable = new ByteTable();
  private readonly codes: NumberList = new NumberList();
  /** While a body is written, each entry's place in it plus one; otherwise zeros. */
  private places: Uint32Array = new Uint32Array(0);

  constructor(problem: Problem) {
    super('LowCardinality(String)', problem);
  }

  get length(): number {
    return this.codes.length;
  }

  get byteSize(): number {
    return this.codes.length * 4 + this.entries.data.length + this.entries.size * 56;
  }

  override get nullableType(): string {
    return 'LowCardinality(Nullable(String))';
  }

  override text(bytes: Buffer, start: number, end: number): void {
    this.codes.push(this.entries.intern(bytes, start, end));
  }

  override takeTokens({ words, view }: Tokens, from: number, to: number): number {
    const { codes, entries } = this;
    const values = codes.reserve((to - from) >> 1);
    let row = codes.length;
    let at = from;
    for (; at < to; at += 2) {
      const end = words[at + 1]!;
      const code = end < 0 ? -1 : entries.findViewed(view, words[at]!, end);
      if (code < 0) break;
      values[row++] = code;
    }
    codes.length = row;
    return at;
  }

  override writePrefix(out: ByteBuffer): void {
    out.int64(1);
  }

  /** Sends only the entries that these rows use: a view's function is run on every entry, and may throw on any. */
  override writeNullable({ out }: Body, rows: Selection, nulls: Flags | undefined): void {
    const count = rows?.length ?? this.length;
    if (count === 0) return;
    // Key 0 of a nullable dictionary stands for NULL.
    const reserved = nulls === undefined ? 0 : 1;
    if (this.places.length < this.entries.size) this.places = new Uint32Array(this.entries.size);
    const used = this.placeEntries(rows, count, nulls);
    const widthCode = used.length < 0xff ? 0 : used.length < 0xffff ? 1 : 2;
    out.int64(OWN_KEYS | widthCode);
    out.int64(used.length + reserved);
    if (nulls !== undefined) out.byte(0);
    for (const entry of used) this.writeEntry(out, entry);
    out.int64(count);

    const at = out.extend(count << widthCode);
    const { places } = this;
    writeKeys(out.view, at, widthCode, this.codes.values, places, rows, count, nulls);
    for (const entry of used) places[entry] = 0;
  }

  override likeness(row: number, kind: Likeness): number {
    const { data, ends } = this.entries;
    const entry = this.codes.values[row]!;
    return kind === 'value' ? entry : textLikeness(data, ends.startOf(entry), ends.values[entry]!, kind);
  }

  protected zeros(count: number): void {
    const code = this.entries.intern(EMPTY, 0, 0);
    for (let i = 0; i < count; i++) this.codes.push(code);
  }

  protected keep(length: number): void {
    this.codes.length = length;
    if (length === 0 && this.entries.size > 0) this.entries.clear();
  }

  protected writeValue(out: ByteBuffer, row: number): void {
    this.writeEntry(out, this.codes.values[row]!);
  }

  protected writeValues(body: Body, rows: Selection): void {
    this.writeNullable(body, rows, undefined);
  }

  private placeEntries(rows: Selection, count: number, nulls: Flags | undefined): number[] {
    const { places } = this;
    const codes = this.codes.values;
    const used: number[] = [];
    for (let i = 0; i < count; i++) {
      const row = rows === undefined ? i : rows[i]!;
      const entry = codes[row]!;
      if (places[entry] === 0 && !nulls?.has(row)) places[entry] = used.push(entry);
    }
    return used;
  }

  private writeEntry(out: ByteBuffer, entry: number): void {
    const { data, ends } = this.entries;
    out.varint(ends.values[entry]! - ends.startOf(entry));
    out.copyFrom(data, ends.startOf(entry), ends.values[entry]!);
  }
}

/** A function of its own, so that V8 compiles the long loop once, and nothing around it. */
function writeKeys(
  view: DataView,
  at: number,
  widthCode: number,
  codes: Uint32Array,
  places: Uint32Array,
  rows: Selection,
  count: number,
  nulls: Flags | undefined,
): void {
  const shift = nulls === undefined ? -1 : 0;
  for (let i = 0; i < count; i++) {
    const row = rows === undefined ? i : rows[i]!;
    const key = nulls?.has(row) ? 0 : places[codes[row]!]! + shift;
    if (widthCode === 0) view.setUint8(at + i, key);
    else if (widthCode === 1) view.setUint16(at + i * 2, key, true);
    else view.setUint32(at + i * 4, key, true);
  }
}
