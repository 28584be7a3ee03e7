import { decimalText, floatText, shortestFloat32, spellInteger, timeText } from './spelling.ts';

/**
 * What a count of ticks measures: time since the epoch, the same on a wall clock of no stated zone, days since the
 * epoch (the scale is then 0), or a time of day or duration.
 */
export type TimeKind = 'instant' | 'local' | 'date' | 'clock';

/**
 * Takes values from the reader of any format. A value is one scalar call, or a `begin` call followed by calls on the
 * writer that it returned. Nothing throws and nothing is returned: a writer notes what it cannot take, the row is
 * rejected at its end, and the reader just reads on. Bytes are only borrowed for the call.
 *
 * A typed value falls back on its text, so a writer overrides only what it can do better or must do otherwise.
 */
export abstract class Writer {
  abstract null(): void;
  abstract bool(value: boolean): void;
  /** A number as JSON spells it. */
  abstract numberText(bytes: Buffer, start: number, end: number): void;
  /** A string, with no quotes or escapes. */
  abstract text(bytes: Buffer, start: number, end: number): void;
  /** Call `element` on the result for each element, then `endArray`. */
  abstract beginArray(): Elements;
  /** For records and maps. Call `member` on the result for each member, then `endObject`. */
  abstract beginObject(): Members;

  /** A safe integer. */
  integer(value: number): void {
    spellInteger(value, this);
  }

  /** A number's text, which the reader has found to be `unscaled` over 10^scale, both of at most 15 digits. */
  shortFraction(_unscaled: number, _scale: number, bytes: Buffer, start: number, end: number): void {
    this.numberText(bytes, start, end);
  }

  /** A number's text, with the double that is nearest to it. */
  longFraction(_nearest: number, bytes: Buffer, start: number, end: number): void {
    this.numberText(bytes, start, end);
  }

  bigint(value: bigint): void {
    this.spelledNumber(String(value));
  }

  float(value: number): void {
    if (Number.isFinite(value)) this.spelledNumber(floatText(value));
    else this.string(String(value));
  }

  /** Kept apart from `float` so that a single-precision 0.1 does not become 0.10000000149011612. */
  float32(value: number): void {
    this.float(shortestFloat32(value));
  }

  decimal(unscaled: bigint, scale: number): void {
    this.spelledNumber(decimalText(unscaled, scale));
  }

  /** Binary data. */
  bytes(bytes: Buffer, start: number, end: number): void {
    this.text(bytes, start, end);
  }

  /** A member of an enumeration. Columns of numbers take the number, all others the name. */
  symbol(name: Buffer, _number: number): void {
    this.text(name, 0, name.length);
  }

  /** A tick is 10^-scale seconds; as a number, `ticks` is a safe integer. */
  time(ticks: number | bigint, scale: number, kind: TimeKind): void {
    const text = timeText(BigInt(ticks), scale, kind);
    if (text === undefined) this.decimal(BigInt(ticks), scale);
    else this.string(text);
  }

  /** For text that is not at hand as bytes. */
  string(value: string): void {
    const bytes = Buffer.from(value);
    this.text(bytes, 0, bytes.length);
  }

  protected spelledNumber(text: string): void {
    this.numberText(Buffer.from(text, 'latin1'), 0, text.length);
  }
}

export interface Elements {
  /** Where the next element goes. It must be given exactly one value. */
  element(): Writer;
  endArray(): void;
}

export interface Members {
  /** Where the member of that name goes. It must be given exactly one value. A map's key of another type is its text. */
  member(bytes: Buffer, start: number, end: number): Writer;
  endObject(): void;
}

class Discard extends Writer implements Elements, Members {
  null(): void {}
  bool(): void {}
  numberText(): void {}
  text(): void {}
  override integer(): void {}
  override shortFraction(): void {}
  override bigint(): void {}
  override float(): void {}
  override float32(): void {}
  override decimal(): void {}
  override time(): void {}
  beginArray(): Elements {
    return this;
  }
  beginObject(): Members {
    return this;
  }
  element(): Writer {
    return this;
  }
  member(): Writer {
    return this;
  }
  endArray(): void {}
  endObject(): void {}
}

/** Stands in for a value that nobody wants. A reader that is handed it may skip the value. */
export const DISCARD: Writer & Elements & Members = new Discard();
