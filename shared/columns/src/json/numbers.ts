import { wordAt } from '../storage/bytes.ts';
import { fractionKind, INTEGER, LONG, NUMBER, type Tokens } from '../types/tokens.ts';
import { leadingDigits, valueOfDigits } from '../values/digit-words.ts';
import { scaledDouble } from '../values/floats.ts';

const SHIFTS = Int32Array.of(1, 10, 100, 1000, 10_000);
/** A token has only so many bits for the length of its text. */
const LONGEST_ROUNDED = 40;

/**
 * For an integer of up to eight digits, with no sign and no space after it: its value times 16, plus its length.
 * Otherwise -1. Taking the digits four at a time spares a mispredicted branch on their number. The view must have nine
 * bytes from `start` on.
 */
export function shortInteger(view: DataView, start: number, end: number): number {
  let word = view.getInt32(start, true) ^ 0x30303030;
  let length = leadingDigits(word);
  if (length === 0 || ((word & 0xff) === 0 && length > 1)) return -1;
  let value = valueOfDigits(word, length);
  if (length === 4) {
    word = view.getInt32(start + 4, true) ^ 0x30303030;
    const more = leadingDigits(word);
    if (more > 0) value = (Math.imul(value, SHIFTS[more]!) + valueOfDigits(word, more)) | 0;
    length += more;
  }
  const next = view.getUint8(start + length);
  const isEnded = next === 0x2c || (next | 0x20) === 0x7d || next === 0x0a;
  return isEnded && start + length < end ? (value << 4) | length : -1;
}

/** Makes a token of any number. */
export class NumberScanner {
  failure = '';
  failedAt = 0;
  /** The digits so far spell `high * shift + low`. The first twelve or more that count are in `high`. */
  private high = Number.NaN;
  private shift = Number.NaN;
  private low = Number.NaN;
  private exponent = 0;

  /** Returns where the number ends, or -1 with the reason in `failure`. */
  scan({ view, words, numbers }: Tokens, start: number, end: number, token: number): number {
    const isNegative = byteAt(view, start, end) === 0x2d;
    const first = isNegative ? start + 1 : start;
    this.high = this.low = this.exponent = 0;
    this.shift = 1;
    const point = this.takeDigits(view, first, end);
    if (point === first) return this.fail(point, 'a value is missing');
    if (point - first > 1 && view.getUint8(first) === 0x30) return this.fail(first, 'a number starts with a zero');
    const last = byteAt(view, point, end) === 0x2e ? this.takeDigits(view, point + 1, end) : point;
    if (last === point + 1) return this.fail(last, 'a number lacks a digit');
    const after = (byteAt(view, last, end) | 0x20) === 0x65 ? this.takeExponent(view, last + 1, end) : last;
    if (after < 0) return after;

    const { high, shift, low } = this;
    const scale = last === point ? 0 : last - point - 1;
    let size = high * shift + low;
    let kind = NUMBER;
    if (after === point) {
      if (size <= Number.MAX_SAFE_INTEGER && !(isNegative && size === 0)) kind = size < 2 ** 31 ? INTEGER : LONG;
    } else if (after === last && size < 1e15 && scale <= 15) kind = fractionKind(scale, after - start);
    else if (shift <= 1e9 && after - start <= LONGEST_ROUNDED) {
      size = scaledDouble(high, shift, low, this.exponent - scale);
      if (!Number.isNaN(size)) kind = fractionKind(0, after - start);
    }
    const value = isNegative ? -size : size;
    words[token] = kind === INTEGER ? value : start;
    words[token + 1] = kind;
    numbers[token >> 1] = kind === NUMBER ? after : value;
    return after;
  }

  private takeDigits(view: DataView, start: number, end: number): number {
    let at = start;
    let { high } = this;
    for (let length = 4; length === 4; at += length) {
      const word = wordAt(view, at, end) ^ 0x30303030;
      length = leadingDigits(word);
      if (length === 0) break;
      const factor = SHIFTS[length]!;
      const value = valueOfDigits(word, length);
      if (high < 1e11) high = high * factor + value;
      else {
        this.low = this.low * factor + value;
        this.shift *= factor;
      }
    }
    this.high = high;
    return at;
  }

  private takeExponent(view: DataView, start: number, end: number): number {
    const sign = byteAt(view, start, end);
    const first = sign === 0x2b || sign === 0x2d ? start + 1 : start;
    let size = 0;
    let at = first;
    for (let digit = byteAt(view, at, end) - 0x30; digit >= 0 && digit <= 9; digit = byteAt(view, ++at, end) - 0x30) {
      size = Math.min(size * 10 + digit, 9999);
    }
    this.exponent = sign === 0x2d ? 0 - size : size;
    return at === first ? this.fail(at, 'a number lacks a digit') : at;
  }

  private fail(at: number, failure: string): number {
    this.failure = failure;
    this.failedAt = at;
    return -1;
  }
}

function byteAt(view: DataView, at: number, end: number): number {
  return at < end ? view.getUint8(at) : -1;
}
