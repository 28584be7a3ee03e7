import { ByteBuffer, viewOf } from '../storage/bytes.ts';
import { leadingDigits, valueOfDigits, ZEROS } from '../values/digit-words.ts';
import { type Field, Fields } from '../values/fields.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import { decodeEscape, plainRunEnd } from './strings.ts';

const SHIFTS = Int32Array.of(1, 10, 100, 1000, 10_000);
const TRUE = 0x65757274;
const NULL = 0x6c6c756e;
/** `false` after its first letter. */
const ALSE = 0x65736c61;

/**
 * Checks JSON as strictly as JSON.parse does, and writes its values as it goes. Each method takes the position of a
 * value's first byte and returns the position after it, or -1 with the reason in `failure`.
 */
export class JsonScanner {
  failure = '';
  failedAt = 0;
  private bytes: Buffer = Buffer.alloc(0);
  private view: DataView = viewOf(this.bytes);
  private end = 0;
  /** The string that was scanned last. */
  private text: Buffer = this.bytes;
  private textStart = 0;
  private textEnd = 0;
  private readonly unescaped: ByteBuffer = new ByteBuffer();
  private readonly tooDeep: string;

  constructor(private readonly maxDepth: number) {
    this.tooDeep = `it is nested deeper than the limit of ${maxDepth} levels`;
  }

  open(bytes: Buffer, end: number): void {
    this.end = end;
    // A batch's buffer is young and this object is old, so each store of it would go through the collector's barrier.
    if (this.bytes === bytes) return;
    this.bytes = bytes;
    this.view = viewOf(bytes);
  }

  /** -1 at the end. */
  peek(at: number): number {
    return at < this.end ? this.bytes[at]! : -1;
  }

  skipSpace(start: number): number {
    const { bytes, end } = this;
    let at = start;
    for (; at < end; at++) {
      const byte = bytes[at]!;
      if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) break;
    }
    return at;
  }

  fail(at: number, failure: string): number {
    this.failure = at >= this.end ? 'it ends too early' : failure;
    this.failedAt = at;
    return -1;
  }

  value(at: number, writer: Writer, depth: number): number {
    const first = this.peek(at);
    if (first === 0x22) {
      const after = this.string(at);
      if (after >= 0) writer.text(this.text, this.textStart, this.textEnd);
      return after;
    }
    if (first <= 0x39) return this.number(at, writer);
    if (first !== 0x7b && first !== 0x5b) return this.literal(at, writer);
    if (depth >= this.maxDepth) return this.fail(at, this.tooDeep);
    if (first === 0x5b) return this.array(at, writer.beginArray(), depth + 1);
    const members = writer.beginObject();
    return members instanceof Fields ? this.row(at, members, depth + 1) : this.object(at, members, depth + 1);
  }

  /** An object whose keys are likely to come in the order, and with the spacing, that they had last time. */
  private row(start: number, fields: Fields, depth: number): number {
    const { bytes, view, end } = this;
    let at = start + 1;
    let previous: Field | undefined;
    let field = fields.first;
    for (;;) {
      if (field?.spelling.matches(view, at, end)) at += field.spelling.size;
      else {
        const quote = this.skipSpace(at);
        if (previous === undefined && this.peek(quote) === 0x7d) {
          at = quote;
          break;
        }
        const colon = this.key(quote);
        if (colon < 0) return colon;
        field = fields.find(this.text, this.textStart, this.textEnd);
        if (previous === undefined) fields.first = field;
        else previous.next = field;
        const value = this.skipSpace(colon);
        if (field.spelling.size !== value - at && field.hasOneName) field.spelling.learn(view, at, value);
        at = value;
      }
      if (at < end && bytes[at]! <= 0x20) at = this.skipSpace(at);
      at = this.value(at, field.begin(), depth);
      if (at < 0) return at;
      if (at >= end || bytes[at] !== 0x2c) {
        at = this.skipSpace(at);
        if (this.peek(at) === 0x7d) break;
        if (this.peek(at) !== 0x2c) return this.fail(at, 'a comma or a closing brace is missing');
      }
      at++;
      previous = field;
      field = field.next;
    }
    fields.endObject();
    return at + 1;
  }

  private object(start: number, members: Members, depth: number): number {
    let at = this.skipSpace(start + 1);
    if (this.peek(at) !== 0x7d) {
      for (;;) {
        at = this.key(at);
        if (at < 0) return at;
        at = this.value(this.skipSpace(at), members.member(this.text, this.textStart, this.textEnd), depth);
        if (at < 0) return at;
        at = this.skipSpace(at);
        if (this.peek(at) !== 0x2c) break;
        at = this.skipSpace(at + 1);
      }
      if (this.peek(at) !== 0x7d) return this.fail(at, 'a comma or a closing brace is missing');
    }
    members.endObject();
    return at + 1;
  }

  private array(start: number, elements: Elements, depth: number): number {
    let at = this.skipSpace(start + 1);
    if (this.peek(at) !== 0x5d) {
      for (;;) {
        at = this.value(at, elements.element(), depth);
        if (at < 0) return at;
        at = this.skipSpace(at);
        if (this.peek(at) !== 0x2c) break;
        at = this.skipSpace(at + 1);
      }
      if (this.peek(at) !== 0x5d) return this.fail(at, 'a comma or a closing bracket is missing');
    }
    elements.endArray();
    return at + 1;
  }

  /** A name and its colon. */
  private key(start: number): number {
    if (this.peek(start) !== 0x22) return this.fail(start, 'a name in double quotes is missing');
    const after = this.string(start);
    if (after < 0) return after;
    const colon = this.skipSpace(after);
    return this.peek(colon) === 0x3a ? colon + 1 : this.fail(colon, 'a colon is missing');
  }

  private string(quote: number): number {
    const stop = plainRunEnd(this.view, quote + 1, this.end);
    if (this.peek(stop) !== 0x22) return this.escapedString(quote + 1, stop);
    if (this.text !== this.bytes) this.text = this.bytes;
    this.textStart = quote + 1;
    this.textEnd = stop;
    return stop + 1;
  }

  private escapedString(start: number, firstStop: number): number {
    const { bytes, view, end, unescaped } = this;
    unescaped.length = 0;
    let from = start;
    let stop = firstStop;
    for (;;) {
      unescaped.copy(bytes, from, stop);
      if (this.peek(stop) !== 0x5c) break;
      from = decodeEscape(bytes, stop, end, unescaped);
      if (from < 0) return this.fail(stop, 'a string has an escape that is not valid');
      stop = plainRunEnd(view, from, end);
    }
    if (this.peek(stop) !== 0x22) return this.fail(stop, 'a string has a raw line break or control character');
    this.text = unescaped.bytes;
    this.textStart = 0;
    this.textEnd = unescaped.length;
    return stop + 1;
  }

  /** Most numbers are short and whole. Taking their digits four at a time spares a mispredicted branch on their length. */
  private number(start: number, writer: Writer): number {
    if (start + 9 > this.end) return this.anyNumber(start, writer);
    const { view } = this;
    let word = view.getInt32(start, true) ^ ZEROS;
    let count = leadingDigits(word);
    if (count === 0 || ((word & 0xff) === 0 && count > 1)) return this.anyNumber(start, writer);
    let value = valueOfDigits(word, count);
    let at = start + count;
    if (count === 4) {
      word = view.getInt32(at, true) ^ ZEROS;
      count = leadingDigits(word);
      if (count > 0) value = Math.imul(value, SHIFTS[count]!) + valueOfDigits(word, count);
      at += count;
    }
    const next = view.getUint8(at);
    if (next !== 0x2c && next !== 0x7d && next !== 0x5d) return this.restOfNumber(start, start, at, value, writer);
    writer.integer(value);
    return at;
  }

  private anyNumber(start: number, writer: Writer): number {
    const first = this.peek(start) === 0x2d ? start + 1 : start;
    return this.restOfNumber(start, first, first, 0, writer);
  }

  /** The digits from `first` up to `from` are worth `soFar`. */
  private restOfNumber(start: number, first: number, from: number, soFar: number, writer: Writer): number {
    const { bytes, end } = this;
    let at = from;
    let value = soFar;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit < 0 || digit > 9) break;
      value = value * 10 + digit;
    }
    if (at === first) return this.fail(at, 'a value is missing');
    if (at - first > 1 && bytes[first] === 0x30) return this.fail(first, 'a number starts with a zero');
    const next = this.peek(at);
    const isNegative = first > start;
    if (next === 0x2e) return this.fraction(start, at + 1, value, writer);
    if ((next | 0x20) === 0x65 || value > Number.MAX_SAFE_INTEGER || (isNegative && value === 0)) {
      return this.exponent(start, at, writer);
    }
    writer.integer(isNegative ? -value : value);
    return at;
  }

  private fraction(start: number, first: number, whole: number, writer: Writer): number {
    const { bytes, end } = this;
    let at = first;
    let unscaled = whole;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit < 0 || digit > 9) break;
      unscaled = unscaled * 10 + digit;
    }
    if (at === first) return this.fail(at, 'a number lacks a digit');
    if (unscaled >= 1e15 || at - first > 15 || (this.peek(at) | 0x20) === 0x65) return this.exponent(start, at, writer);
    writer.shortFraction(bytes[start] === 0x2d ? -unscaled : unscaled, at - first, bytes, start, at);
    return at;
  }

  /** Ends a number, which may have an exponent at `from`, and passes it on as text. */
  private exponent(start: number, from: number, writer: Writer): number {
    let at = from;
    if ((this.peek(at) | 0x20) === 0x65) {
      const first = this.peek(at + 1) === 0x2b || this.peek(at + 1) === 0x2d ? at + 2 : at + 1;
      for (at = first; this.peek(at) >= 0x30 && this.peek(at) <= 0x39; ) at++;
      if (at === first) return this.fail(at, 'a number lacks a digit');
    }
    writer.numberText(this.bytes, start, at);
    return at;
  }

  private literal(at: number, writer: Writer): number {
    const isFalse = this.bytes[at] === 0x66;
    const after = at + (isFalse ? 5 : 4);
    const word = after > this.end ? 0 : this.view.getInt32(after - 4, true);
    if (word === (isFalse ? ALSE : TRUE)) writer.bool(!isFalse);
    else if (word === NULL && !isFalse) writer.null();
    else return this.fail(at, 'a value is missing');
    return after;
  }
}
