import { leadingDigits, valueOfDigits } from '../values/digit-words.ts';

const SHIFTS = Int32Array.of(1, 10, 100, 1000, 10_000);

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

/** The digits of a number, as they are read. */
export class DigitRun {
  /** Exact while it is below 2^53. */
  value = Number.NaN;

  /** Adds the digits from `start` on to `value`, and returns where they end. */
  take(view: DataView, start: number, end: number): number {
    let at = start;
    let { value } = this;
    for (let length = 4; length === 4; at += length) {
      const word = (at + 4 <= end ? view.getInt32(at, true) : lastBytes(view, at, end)) ^ 0x30303030;
      length = leadingDigits(word);
      if (length > 0) value = value * SHIFTS[length]! + valueOfDigits(word, length);
    }
    this.value = value;
    return at;
  }
}

/** Fewer than four, with zeros after them. */
function lastBytes(view: DataView, start: number, end: number): number {
  let word = 0;
  for (let at = end - 1; at >= start; at--) word = (word << 8) | view.getUint8(at);
  return word;
}
