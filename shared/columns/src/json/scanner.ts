import { ByteBuffer, viewOf } from '../storage/bytes.ts';
import { BOOL, INTEGER, NULL, Tokens } from '../types/tokens.ts';
import { type Field, Fields } from '../values/fields.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import { NumberScanner, shortInteger } from './numbers.ts';
import { plainRunEnd, unescapeString } from './strings.ts';

const TRUE_WORD = 0x65757274;
const NULL_WORD = 0x6c6c756e;
/** `false` after its first letter. */
const ALSE_WORD = 0x65736c61;
const QUOTE_AND_COLON = 0x223a;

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
  /** A value that starts before this has the bytes that `shortInteger` needs. */
  private lastShort = 0;
  /** The string that was scanned last. */
  private text: Buffer = this.bytes;
  private textStart = 0;
  private textEnd = 0;
  private readonly unescaped: ByteBuffer = new ByteBuffer();
  private readonly numbers: NumberScanner = new NumberScanner();
  /** For a number or a literal outside a run. */
  private readonly lone: Tokens = new Tokens();
  /** Where the value of the member that `findField` found starts. */
  private valueAt = 0;
  private readonly tooDeep: string;

  constructor(private readonly maxDepth: number) {
    this.tooDeep = `it is nested deeper than the limit of ${maxDepth} levels`;
  }

  open(bytes: Buffer, end: number): void {
    this.end = end;
    this.lastShort = Math.min(end, bytes.length - 8);
    // A batch's buffer is young and this object is old, so each store of it would go through the collector's barrier.
    if (this.bytes === bytes) return;
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.lone.open(bytes, 1);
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
    const { view, end } = this;
    const first = at < end ? view.getUint8(at) : -1;
    if (first === 0x22) {
      const stop = plainRunEnd(view, at + 1, end);
      if (stop >= end || view.getUint8(stop) !== 0x22) return this.escapedValue(at + 1, stop, writer);
      writer.text(this.bytes, at + 1, stop);
      return stop + 1;
    }
    const short = at < this.lastShort ? shortInteger(view, at, end) : -1;
    if (short < 0) return this.otherValue(at, writer, depth);
    writer.integer(short >> 4);
    return at + (short & 15);
  }

  /** A string that is plain as far as `stop`. */
  private escapedValue(start: number, stop: number, writer: Writer): number {
    const after = this.escapedString(start, stop);
    if (after >= 0) writer.text(this.text, this.textStart, this.textEnd);
    return after;
  }

  private otherValue(at: number, writer: Writer, depth: number): number {
    const first = this.peek(at);
    if (first !== 0x7b && first !== 0x5b) return this.scalar(at, writer);
    if (depth >= this.maxDepth) return this.fail(at, this.tooDeep);
    if (first === 0x5b) return this.array(at, writer.beginArray(), depth + 1);
    return this.members(at, writer.beginObject(), depth + 1);
  }

  members(brace: number, members: Members, depth: number): number {
    return members instanceof Fields ? this.row(brace, members, depth) : this.object(brace, members, depth);
  }

  /**
   * An object whose keys are likely to come in the order, and with the spacing, that they had last time. This is the hot
   * loop, so in a run it makes the tokens itself.
   */
  private row(start: number, fields: Fields, depth: number): number {
    const { view, end } = this;
    const { run } = fields;
    const { place, tokens } = run;
    const { words } = tokens;
    const { lastShort } = this;
    let at = start + 1;
    let previous: Field | undefined;
    let field = fields.first;
    let given = 0;
    for (;;) {
      if (field?.spelling.matches(view, at, end - 1)) at += field.spelling.size;
      else {
        field = this.findField(at, fields, previous);
        at = this.valueAt;
        if (field === undefined) break;
      }
      const { lane } = field;
      let after = -1;
      let stop = -1;
      if (lane !== undefined && lane.filled === place) {
        const token = lane.start + place;
        const first = view.getUint8(at);
        if (first === 0x22) {
          stop = plainRunEnd(view, at + 1, end);
          words[token] = at + 1;
          words[token + 1] = stop;
          if (stop < end && view.getUint8(stop) === 0x22) after = stop + 1;
        } else if ((first | 0x20) !== 0x7b) {
          const short = at < lastShort ? shortInteger(view, at, end) : -1;
          words[token] = short >> 4;
          words[token + 1] = INTEGER;
          after = short >= 0 ? at + (short & 15) : this.scalarToken(at, tokens, token);
        }
        if (after >= 0) {
          lane.filled = place + 2;
          given++;
        }
      }
      if (after >= 0) at = after;
      else if (stop >= 0) at = this.escapedValue(at + 1, stop, field.begin());
      else at = this.value(this.skipSpace(at), field.begin(), depth);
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
    run.turn.given += given;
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
    const { bytes, view, end } = this;
    let at = this.skipSpace(start + 1);
    if (this.peek(at) !== 0x7d) {
      for (;;) {
        let writer: Writer;
        const stop = at < end && view.getUint8(at) === 0x22 ? plainRunEnd(view, at + 1, end) : end;
        if (stop + 2 < end && view.getUint16(stop) === QUOTE_AND_COLON) {
          writer = members.member(bytes, at + 1, stop);
          at = stop + 2;
        } else {
          at = this.key(at);
          if (at < 0) return at;
          writer = members.member(this.text, this.textStart, this.textEnd);
        }
        at = this.value(this.skipSpace(at), writer, depth);
        if (at < 0) return at;
        if (at >= end || view.getUint8(at) !== 0x2c) {
          at = this.skipSpace(at);
          if (this.peek(at) !== 0x2c) break;
        }
        at = this.skipSpace(at + 1);
      }
      if (this.peek(at) !== 0x7d) return this.fail(at, 'a comma or a closing brace is missing');
    }
    members.endObject();
    return at + 1;
  }

  private array(start: number, elements: Elements, depth: number): number {
    const { view, end } = this;
    let at = this.skipSpace(start + 1);
    if (this.peek(at) !== 0x5d) {
      for (;;) {
        at = this.value(this.skipSpace(at), elements.element(), depth);
        if (at < 0) return at;
        if (at >= end || view.getUint8(at) !== 0x2c) {
          at = this.skipSpace(at);
          if (this.peek(at) !== 0x2c) break;
        }
        at++;
      }
      if (this.peek(at) !== 0x5d) return this.fail(at, 'a comma or a closing bracket is missing');
    }
    elements.endArray();
    return at + 1;
  }

  /** A number or a literal. */
  private scalar(at: number, writer: Writer): number {
    const after = this.scalarToken(at, this.lone, 0);
    if (after >= 0) this.lone.write(0, writer);
    return after;
  }

  private scalarToken(at: number, tokens: Tokens, token: number): number {
    const { view, end, numbers } = this;
    const first = this.peek(at);
    if (first <= 0x39) {
      const after = numbers.scan(tokens, at, end, token);
      return after < 0 ? this.fail(numbers.failedAt, numbers.failure) : after;
    }
    const isFalse = first === 0x66;
    const after = at + (isFalse ? 5 : 4);
    const word = after > end ? 0 : view.getInt32(after - 4, true);
    const isBool = word === (isFalse ? ALSE_WORD : TRUE_WORD);
    if (!isBool && (word !== NULL_WORD || isFalse)) return this.fail(at, 'a value is missing');
    tokens.words[token] = isFalse ? 0 : 1;
    tokens.words[token + 1] = isBool ? BOOL : NULL;
    return after;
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

  private escapedString(start: number, plainEnd: number): number {
    const { unescaped } = this;
    unescaped.length = 0;
    unescaped.copy(this.bytes, start, plainEnd);
    const stop = unescapeString(this.bytes, this.view, plainEnd, this.end, unescaped);
    if (this.peek(stop) === 0x5c) return this.fail(stop, 'a string has an escape that is not valid');
    if (this.peek(stop) !== 0x22) return this.fail(stop, 'a string has a raw line break or control character');
    if (this.text !== unescaped.bytes) this.text = unescaped.bytes;
    this.textStart = 0;
    this.textEnd = unescaped.length;
    return stop + 1;
  }
}
