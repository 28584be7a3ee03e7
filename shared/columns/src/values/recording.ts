import { ByteBuffer } from '../storage/bytes.ts';
import { DISCARD, type Elements, type Members, type TimeKind, Writer } from './writer.ts';

export const Tag = {
  null: 0,
  false: 1,
  true: 2,
  integer: 3,
  float: 4,
  float32: 5,
  numberText: 6,
  text: 7,
  bytes: 8,
  symbol: 9,
  decimal: 10,
  time: 11,
  array: 12,
  object: 13,
} as const;

/** A tag, and where the value ends. */
const HEAD = 5;
const TIME_KINDS: readonly TimeKind[] = ['instant', 'local', 'date', 'clock'];

/**
 * Keeps one value of any format, to be looked at or written again. A node is where a value starts: the whole value is
 * node 0, and an object's children are its names and values in turn.
 */
export class Recording extends Writer implements Elements, Members {
  readonly tape: ByteBuffer = new ByteBuffer();
  private readonly unfinished: number[] = [];

  constructor(private readonly onComplete?: () => void) {
    super();
  }

  reset(): this {
    this.tape.length = 0;
    if (this.unfinished.length > 0) this.unfinished.length = 0;
    return this;
  }

  null(): void {
    this.close(this.open(Tag.null));
  }

  bool(value: boolean): void {
    this.close(this.open(value ? Tag.true : Tag.false));
  }

  override integer(value: number): void {
    this.putNumber(Tag.integer, value);
  }

  override float(value: number): void {
    this.putNumber(Tag.float, value);
  }

  override float32(value: number): void {
    this.putNumber(Tag.float32, value);
  }

  numberText(bytes: Buffer, start: number, end: number): void {
    this.putBytes(this.open(Tag.numberText), bytes, start, end);
  }

  text(bytes: Buffer, start: number, end: number): void {
    this.putBytes(this.open(Tag.text), bytes, start, end);
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    this.putBytes(this.open(Tag.bytes), bytes, start, end);
  }

  override symbol(name: Buffer, number: number): void {
    const node = this.open(Tag.symbol);
    this.tape.float64(number);
    this.putBytes(node, name, 0, name.length);
  }

  override decimal(unscaled: bigint, scale: number): void {
    this.putScaled(Tag.decimal, unscaled, scale, 0);
  }

  override time(ticks: number | bigint, scale: number, kind: TimeKind): void {
    this.putScaled(Tag.time, ticks, scale, TIME_KINDS.indexOf(kind));
  }

  beginArray(): Elements {
    this.unfinished.push(this.open(Tag.array));
    return this;
  }

  beginObject(): Members {
    this.unfinished.push(this.open(Tag.object));
    return this;
  }

  element(): Writer {
    return this;
  }

  member(bytes: Buffer, start: number, end: number): Writer {
    this.text(bytes, start, end);
    return this;
  }

  endArray(): void {
    this.close(this.unfinished.pop()!);
  }

  endObject(): void {
    this.endArray();
  }

  tagOf(node: number): number {
    return this.tape.bytes[node]!;
  }

  /** Where the node's bytes, or its first child, start. */
  startOf(node: number): number {
    return node + HEAD;
  }

  /** Where the node ends, which is also its next sibling. */
  endOf(node: number): number {
    return this.tape.view.getUint32(node + 1, true);
  }

  /** Of a decimal or a time. */
  scaleOf(node: number): number {
    return this.tape.view.getFloat64(node + HEAD, true);
  }

  timeKindOf(node: number): TimeKind {
    return TIME_KINDS[this.tape.bytes[node + HEAD + 8]!]!;
  }

  /** The value of an object's member of that name, else of one that differs in the case of ASCII letters, else -1. */
  find(node: number, name: Buffer): number {
    if (node < 0 || this.tagOf(node) !== Tag.object) return -1;
    let exact = -1;
    let inexact = -1;
    for (let key = node + HEAD; key < this.endOf(node); key = this.endOf(this.endOf(key))) {
      const value = this.endOf(key);
      if (value - key - HEAD !== name.length) continue;
      let differences = 0;
      for (let i = 0; i < name.length; i++) {
        const difference = name[i]! ^ this.tape.bytes[key + HEAD + i]!;
        differences |= difference !== 0 && ((name[i]! | 0x20) - 0x61) >>> 0 > 25 ? 1 : difference;
      }
      if (differences === 0) exact = value;
      else if (differences === 0x20) inexact = value;
    }
    return exact >= 0 ? exact : inexact;
  }

  replay(node: number, writer: Writer): void {
    if (writer === DISCARD) return;
    const { bytes, view } = this.tape;
    const tag = bytes[node];
    const start = node + HEAD;
    const end = this.endOf(node);
    if (tag === Tag.text) writer.text(bytes, start, end);
    else if (tag === Tag.integer) writer.integer(view.getFloat64(start, true));
    else if (tag === Tag.numberText) writer.numberText(bytes, start, end);
    else if (tag === Tag.object) this.replayMembers(node, writer.beginObject());
    else if (tag === Tag.array) this.replayElements(node, writer.beginArray());
    else if (tag === Tag.null) writer.null();
    else if (tag === Tag.true || tag === Tag.false) writer.bool(tag === Tag.true);
    else if (tag === Tag.float) writer.float(view.getFloat64(start, true));
    else if (tag === Tag.float32) writer.float32(view.getFloat64(start, true));
    else if (tag === Tag.bytes) writer.bytes(bytes, start, end);
    else if (tag === Tag.symbol) writer.symbol(bytes.subarray(start + 8, end), view.getFloat64(start, true));
    else if (tag === Tag.decimal) writer.decimal(BigInt(bytes.toString('latin1', start + 9, end)), this.scaleOf(node));
    else writer.time(BigInt(bytes.toString('latin1', start + 9, end)), this.scaleOf(node), this.timeKindOf(node));
  }

  /** Opens the member whose name is the node `key`. */
  memberAt(key: number, members: Members): Writer {
    return members.member(this.tape.bytes, key + HEAD, this.endOf(key));
  }

  private replayMembers(node: number, members: Members): void {
    for (let key = node + HEAD; key < this.endOf(node); key = this.endOf(this.endOf(key))) {
      this.replay(this.endOf(key), this.memberAt(key, members));
    }
    members.endObject();
  }

  private replayElements(node: number, elements: Elements): void {
    for (let child = node + HEAD; child < this.endOf(node); child = this.endOf(child)) {
      this.replay(child, elements.element());
    }
    elements.endArray();
  }

  private putNumber(tag: number, value: number): void {
    const node = this.open(tag);
    this.tape.float64(value);
    this.close(node);
  }

  private putBytes(node: number, bytes: Buffer, start: number, end: number): void {
    this.tape.copy(bytes, start, end);
    this.close(node);
  }

  private putScaled(tag: number, value: number | bigint, scale: number, kind: number): void {
    const node = this.open(tag);
    this.tape.float64(scale);
    this.tape.byte(kind);
    this.tape.utf8(String(value));
    this.close(node);
  }

  private open(tag: number): number {
    const node = this.tape.extend(HEAD);
    this.tape.bytes[node] = tag;
    return node;
  }

  private close(node: number): void {
    this.tape.view.setUint32(node + 1, this.tape.length, true);
    if (this.unfinished.length === 0) this.onComplete?.();
  }
}
