import { valueOfDigits } from './digit-words.ts';

const KEPT_DIGITS = 96;
const LARGEST_EXPONENT = 1e9;
const EXACT_DIGITS = 15;

export const POWERS_OF_TEN: Float64Array = Float64Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** A number taken apart without rounding: 0.d1d2d3… times ten to the power of `point`. */
class Digits {
  negative = false;
  /** Up to the last digit that is not zero; 0 for zero. */
  count = 0;
  point = 0;
  private readonly digits: Uint8Array = new Uint8Array(KEPT_DIGITS);
  private readonly view: DataView = new DataView(this.digits.buffer);

  /** Takes what JSON does, and also spaces around it, a plus sign, leading zeros, `.5` and `5.`. */
  scan(bytes: Buffer, start: number, stop: number): boolean {
    let at = start;
    let end = stop;
    while (at < end && bytes[at] === 0x20) at++;
    while (at < end && bytes[end - 1] === 0x20) end--;
    if (at === end) return false;
    this.negative = bytes[at] === 0x2d;
    if (this.negative || bytes[at] === 0x2b) at++;

    const { digits } = this;
    const first = at;
    let dot = -1;
    for (; at < end && (bytes[at] === 0x30 || (bytes[at] === 0x2e && dot < 0)); at++) if (bytes[at] === 0x2e) dot = at;
    const firstKept = at;
    let taken = 0;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit >= 0 && digit <= 9) {
        if (taken < KEPT_DIGITS) digits[taken] = digit;
        taken++;
      } else if (digit === -2 && dot < 0) dot = at;
      else break;
    }
    let count = taken;
    for (let last = at - 1; count > 0 && bytes[last]! <= 0x30; last--) if (last !== dot) count--;
    const inFraction = dot >= 0;
    const point = !inFraction ? taken : dot < firstKept ? dot + 1 - firstKept : dot - firstKept;
    if (at - first === (inFraction ? 1 : 0)) return false;
    const exponent = at === end ? 0 : scanExponent(bytes, at, end);
    this.count = count;
    this.point = count === 0 ? 0 : point + exponent;
    return !Number.isNaN(exponent);
  }

  /** The number that the digits in this range spell, with zeros outside the known ones. At most 15 may be significant. */
  slice(from: number, to: number): number {
    const known = Math.min(to, this.count, KEPT_DIGITS);
    const { digits } = this;
    let value = 0;
    let at = Math.max(from, 0);
    for (; at + 4 <= known; at += 4) value = value * 10_000 + valueOfDigits(this.view.getInt32(at, true), 4);
    for (; at < known; at++) value = value * 10 + digits[at]!;
    return value === 0 || at >= to ? value : value * POWERS_OF_TEN[to - at]!;
  }

  /** The first `size` digits with their sign. */
  leading(size: number): number | bigint {
    if (size <= EXACT_DIGITS) return this.negative ? 0 - this.slice(0, size) : this.slice(0, size);
    let value = 0n;
    for (let to = size % EXACT_DIGITS || EXACT_DIGITS; to <= size; to += EXACT_DIGITS) {
      value = value * 1_000_000_000_000_000n + BigInt(this.slice(to - EXACT_DIGITS, to));
    }
    return this.negative ? -value : value;
  }
}

function scanExponent(bytes: Buffer, start: number, end: number): number {
  if ((bytes[start]! | 0x20) !== 0x65) return Number.NaN;
  const negative = bytes[start + 1] === 0x2d;
  let at = negative || bytes[start + 1] === 0x2b ? start + 2 : start + 1;
  if (at >= end) return Number.NaN;
  let exponent = 0;
  for (; at < end; at++) {
    const digit = bytes[at]! - 0x30;
    if (digit < 0 || digit > 9) return Number.NaN;
    exponent = Math.min(exponent * 10 + digit, LARGEST_EXPONENT);
  }
  return negative ? 0 - exponent : exponent;
}

/** Shared, because a scan is used up before the next begins. */
export const digits: Digits = new Digits();
