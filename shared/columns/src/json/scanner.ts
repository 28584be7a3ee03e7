import { ByteBuffer, viewOf } from '../storage/bytes.ts';
import { INTEGER } from '../types/tokens.ts';
import { type Field, Fields } from '../values/fields.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import { DigitRun, shortInteger } from './numbers.ts';
import { plainRunEnd, unescapeString } from './strings.ts';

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
  private readonly digits: DigitRun = new DigitRun();
  /** Where the value of the member that `findField` found starts. */
  private valueAt = 0;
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
    return start < this.end && this.bytes[start]! > 0x20 ? start : this.skipSome(start);
  }

  private skipSome(start: number): number {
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
    return this.members(at, writer.beginObject(), depth + 1);
  }

  members(brace: number, members: Members, depth: number): number {
    return members instanceof Fields ? this.row(brace, members, depth) : this.object(brace, members, depth);
  }

  /**
   * An object whose keys are likely to come in the order, and with the spacing, that they had last time. This is the hot
   * loop, so in a run it makes the tokens of plain strings and short integers itself.
   */
  private row(start: number, fields: Fields, depth: number): number {
    const { view, end } = this;
    const { run } = fields;
    const { place } = run;
    const { words } = run.tokens;
    const lastShort = this.bytes.length - 9;
    let at = start + 1;
    let previous: Field | undefined;
    let field = fields.first;
    let tokens = 0;
    for (;;) {
      if (field?.spelling.matches(view, at, end - 1)) at += field.spelling.size;
      else {
        field = this.findField(at, fields, previous);
        at = this.valueAt;
        if (field === undefined) break;
      }
      const { lane } = field;
      let found = -1;
      if (lane !== undefined && lane.filled === place) {
        const token = lane.start + place;
        if (view.getUint8(at) === 0x22) {
          found = plainRunEnd(view, at + 1, end);
          if (found < end && view.getUint8(found) === 0x22) {
            words[token] = at + 1;
            words[token + 1] = found;
            at = found + 1;
          } else found = -1;
        } else if (at <= lastShort) {
          found = shortInteger(view, at, end);
          if (found >= 0) {
            words[token] = found >> 4;
            words[token + 1] = INTEGER;
            at += found & 15;
          }
        }
        if (found >= 0) {
          lane.filled = place + 2;
          tokens++;
        }
      }
      if (found < 0) at = this.value(this.skipSpace(at), field.begin(), depth);
      if (at < 0) return at;
      const next = at < end ? view.getUint8(at) : -1;
      if (next === 0x7d) break;
      if (next !== 0x2c) {
        at = this.skipSpace(at);
        if (this.peek(at) === 0x7d) break;
        if (this.peek(at) !== 0x2c) return this.fail(at, 'a comma or a closing brace is missing');
      }
      at++;
      previous = field;
      field = field.next;
    }
    if (at < 0) return at;
    run.turn.given += tokens;
    fields.endObject();
    return at + 1;
  }

  /** For a member that is not the expected one. With no field, `valueAt` is an empty object's closing brace, or -1. */
  private findField(start: number, fields: Fields, previous: Field | undefined): Field | undefined {
    const { view, end } = this;
    const hint = start + 4 < end ? Math.imul(view.getInt32(start, true), 0x9e3779b1) >>> 26 : 0;
    let field = fields.known[fields.hints[hint]!];
    if (field?.spelling.matches(view, start, end - 1)) this.valueAt = start + field.spelling.size;
    else {
      const quote = this.skipSpace(start);
      const isEmpty = previous === undefined && this.peek(quote) === 0x7d;
      const colon = isEmpty ? -1 : this.key(quote);
      const value = colon < 0 ? -1 : this.skipSpace(colon);
      this.valueAt = isEmpty ? quote : value < end ? value : this.fail(value, 'a value is missing');
      if (value < 0 || value === end) return undefined;
      field = fields.find(this.text, this.textStart, this.textEnd);
      if (field.number < 0) return field;
      fields.hints[hint] = field.number;
      if (field.spelling.size !== value - start) field.spelling.learn(view, start, value);
    }
    if (previous === undefined) fields.first = field;
    else previous.next = field;
    return field;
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
    if (this.peek(stop) !== 0x22) return this.escapedString(quote + 1);
    if (this.text !== this.bytes) this.text = this.bytes;
    this.textStart = quote + 1;
    this.textEnd = stop;
    return stop + 1;
  }

  private escapedString(start: number): number {
    const { unescaped } = this;
    const stop = unescapeString(this.bytes, this.view, start, this.end, unescaped);
    if (this.peek(stop) === 0x5c) return this.fail(stop, 'a string has an escape that is not valid');
    if (this.peek(stop) !== 0x22) return this.fail(stop, 'a string has a raw line break or control character');
    if (this.text !== unescaped.bytes) this.text = unescaped.bytes;
    this.textStart = 0;
    this.textEnd = unescaped.length;
    return stop + 1;
  }

  private number(start: number, writer: Writer): number {
    const short = start + 9 > this.bytes.length ? -1 : shortInteger(this.view, start, this.end);
    if (short < 0) return this.anyNumber(start, writer);
    writer.integer(short >> 4);
    return start + (short & 15);
  }

  private anyNumber(start: number, writer: Writer): number {
    const { view, end, digits } = this;
    const isNegative = this.peek(start) === 0x2d;
    const first = isNegative ? start + 1 : start;
    digits.value = 0;
    const point = digits.take(view, first, end);
    if (point === first) return this.fail(point, 'a value is missing');
    if (point - first > 1 && view.getUint8(first) === 0x30) return this.fail(first, 'a number starts with a zero');
    const at = this.peek(point) === 0x2e ? digits.take(view, point + 1, end) : point;
    if (at === point + 1) return this.fail(at, 'a number lacks a digit');
    const { value } = digits;
    const isShort =
      at === point
        ? value <= Number.MAX_SAFE_INTEGER && !(isNegative && value === 0)
        : value < 1e15 && at - point <= 16;
    if (!isShort || (this.peek(at) | 0x20) === 0x65) return this.exponent(start, at, writer);
    if (at === point) writer.integer(isNegative ? -value : value);
    else writer.shortFraction(isNegative ? -value : value, at - point - 1, this.bytes, start, at);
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
