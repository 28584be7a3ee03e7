import { wordAt } from '../storage/bytes.ts';
import { fractionKind, INTEGER, LONG, NUMBER, type Tokens } from '../types/tokens.ts';
import { leadingDigits, valueOfDigits } from '../values/digit-words.ts';
import { scaledDouble } from '../values/floats.ts';

const SHIFTS = Int32Array.from({ length: 9 }, (_, digits) => 10 ** digits);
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
    value = (Math.imul(value, SHIFTS[more]!) + valueOfDigits(word, more)) | 0;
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
  private exponent = 0;

  /** Returns where the number ends, or -1 with the reason in `failure`. */
  scan({ view, words, numbers }: Tokens, start: number, end: number, token: number): number {
    // 1 or 0. A branch on the sign would be mispredicted half of the time.
    const minus = (((byteAt(view, start, end) ^ 0x2d) & 0xff) - 1) >>> 31;
    const first = start + minus;
    // The digits so far spell `high * shift + low`. The first eight or more that count are in `high`.
    let high = 0;
    let shift = 1;
    let low = 0;
    let point = -1;
    let last = first;
    let next = 0;
    for (;;) {
      const front = wordAt(view, last, end) ^ 0x30303030;
      let count = leadingDigits(front);
      let value = valueOfDigits(front, count);
      if (count === 4) {
        const back = wordAt(view, last + 4, end) ^ 0x30303030;
        const more = leadingDigits(back);
        value = (Math.imul(value, SHIFTS[more]!) + valueOfDigits(back, more)) | 0;
        count += more;
      }
      const factor = SHIFTS[count]!;
      if (high < 1e7) high = high * factor + value;
      else {
        low = low * factor + value;
        shift *= factor;
      }
      last = (last + count) | 0;
      next = byteAt(view, last, end);
      if (next === 0x2e && point < 0) point = last++;
      else if (next < 0x30 || next > 0x39) break;
    }
    if (point < 0) point = last;
    if (point === first) return this.fail(point, 'a value is missing');
    if (point - first > 1 && view.getUint8(first) === 0x30) return this.fail(first, 'a number starts with a zero');
    if (last === point + 1) return this.fail(last, 'a number lacks a digit');
    this.exponent = 0;
    const after = (next | 0x20) === 0x65 ? this.takeExponent(view, last + 1, end) : last;
    if (after < 0) return after;

    const scale = last === point ? 0 : last - point - 1;
    let size = high * shift + low;
    let kind = NUMBER;
    if (after === point) {
      if (size <= Number.MAX_SAFE_INTEGER && (size > 0 || minus === 0)) kind = size < 2 ** 31 ? INTEGER : LONG;
    } else if (after === last && size < 1e15 && scale <= 15) kind = fractionKind(scale, after - start);
    else if (shift <= 1e15 && after - start <= LONGEST_ROUNDED) {
      size = scaledDouble(high, shift, low, this.exponent - scale);
      if (!Number.isNaN(size)) kind = fractionKind(0, after - start);
    }
    const value = size * (1 - 2 * minus);
    words[token] = kind === INTEGER ? value : start;
    words[token + 1] = kind;
    numbers[token >> 1] = kind === NUMBER ? after : value;
    return after;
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
