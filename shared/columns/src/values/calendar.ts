import { viewOf } from '../storage/bytes.ts';

export const SECONDS_A_DAY = 86_400;

const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Of `YYYY-MM-DDThh:mm:ss`. */
const USUAL_SIZE = 19;
const ZULU = /^(?:utc|gmt)$/i;

/** Days since 1970-01-01, or NaN for a date that does not exist. */
export function dayNumber(year: number, month: number, day: number): number {
  const leap = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  if (month < 1 || month > 12 || day < 1 || day > MONTH_LENGTHS[month - 1]! + (leap ? 1 : 0)) return Number.NaN;
  // Years start in March here, which puts the leap day last; and 400 years on, which keeps them positive.
  const years = month > 2 ? year + 400 : year + 399;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  return years * 365 + leapDays + (((153 * ((month + 9) % 12) + 2) / 5) | 0) + day - 865_566;
}

/** An ISO 8601 date or time, taken apart. */
export class WrittenTime {
  /** NaN if the date or the time of day does not exist. */
  day = 0;
  /** Within the day. */
  second = 0;
  nanosecond = 0;
  hasOffset = false;
  /** Seconds east of Greenwich. */
  offset = 0;
  private at = 0;
  /** The last usual time's `YYYY-MM-DDT`, which the next one most likely shares, and its day. */
  private year = 0;
  private month = 0;
  private dayAndMark = -1;
  private usualDay = 0;

  /** False if the text is not written like a date. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    return this.scanUsual(bytes, viewOf(bytes), start, end) || this.scanAny(bytes, start, end);
  }

  /** Reads `YYYY-MM-DDThh:mm:ss` four bytes at a time. False means only that `scanAny` must judge. */
  scanUsual(bytes: Buffer, view: DataView, start: number, end: number): boolean {
    if (end - start < USUAL_SIZE) return false;
    const year = view.getInt32(start, true);
    const month = view.getInt32(start + 4, true);
    const dayAndMark = view.getInt32(start + 8, true) & 0xffffff;
    if (year !== this.year || month !== this.month || dayAndMark !== this.dayAndMark) {
      const mark = dayAndMark >> 16;
      const isDate = (mark === 0x54 || mark === 0x20) && bytes[start + 4] === 0x2d;
      if (!isDate || !this.scanAny(bytes, start, start + 10) || Number.isNaN(this.day)) return false;
      this.year = year;
      this.month = month;
      this.dayAndMark = dayAndMark;
      this.usualDay = this.day | 0;
    }
    // `hh:m` and `m:ss`. Each addition sets the top bit of any byte that is above its limit.
    const head = view.getInt32(start + 11, true) ^ 0x303a3030;
    const tail = view.getInt32(start + 15, true) ^ 0x30303a30;
    if (((head + 0x7a7f767d) | head | (tail + 0x767a7f76) | tail) & 0x80808080) return false;
    const hour = (head & 0xff) * 10 + ((head >> 8) & 0xff);
    if (hour > 23) return false;
    this.day = this.usualDay;
    this.second = hour * 3600 + ((head >> 24) * 10 + (tail & 0xff)) * 60 + ((tail >> 16) & 0xff) * 10 + (tail >> 24);
    this.nanosecond = 0;
    const at = this.scanFraction(bytes, start + USUAL_SIZE, end);
    this.hasOffset = at < end;
    this.offset = 0;
    return at === end || (at + 1 === end && bytes[at] === 0x5a) || this.scanOffset(bytes, at, end);
  }

  private scanAny(bytes: Buffer, start: number, stop: number): boolean {
    let at = start;
    let end = stop;
    while (at < end && bytes[at] === 0x20) at++;
    while (at < end && bytes[end - 1] === 0x20) end--;
    if (end - at < 10) return false;
    const separator = bytes[at + 4];
    const gap = separator === 0x2d || separator === 0x2f ? 1 : 0;
    // With no separators, only the T tells a date from an epoch.
    if (gap === 1 ? bytes[at + 7] !== separator : (bytes[at + 8]! | 0x20) !== 0x74) return false;
    const century = pair(bytes, at);
    const year = pair(bytes, at + 2);
    const month = pair(bytes, at + 4 + gap);
    const day = pair(bytes, at + 6 + 2 * gap);
    if ((century | year | month | day) < 0) return false;
    this.day = dayNumber(century * 100 + year, month, day);
    this.second = 0;
    this.nanosecond = 0;
    this.hasOffset = false;
    this.at = at + 8 + 2 * gap;
    if (this.at === end) return true;
    const mark = bytes[this.at]!;
    if (((mark | 0x20) === 0x74 || mark === 0x20) && !this.scanClock(bytes, this.at + 1, end)) return false;
    return this.at === end || this.scanOffset(bytes, this.at, end);
  }

  private scanClock(bytes: Buffer, start: number, end: number): boolean {
    if (end - start < 2) return false;
    const gap = bytes[start + 2] === 0x3a ? 1 : 0;
    const hour = pair(bytes, start);
    let at = start + 2;
    let minute = 0;
    let second = 0;
    if (hasPart(bytes, at, end, gap)) {
      minute = pair(bytes, at + gap);
      at += 2 + gap;
      if (hasPart(bytes, at, end, gap)) {
        second = pair(bytes, at + gap);
        at = this.scanFraction(bytes, at + 2 + gap, end);
      }
    }
    this.at = at;
    this.second = hour * 3600 + minute * 60 + second;
    const endOfDay = this.second === SECONDS_A_DAY && this.nanosecond === 0;
    if ((hour > 23 && !endOfDay) || minute > 59 || second > 59) this.day = Number.NaN;
    return (hour | minute | second) >= 0;
  }

  private scanFraction(bytes: Buffer, start: number, end: number): number {
    if (start + 1 >= end || (bytes[start] !== 0x2e && bytes[start] !== 0x2c)) return start;
    let at = start + 1;
    let nanosecond = 0;
    for (; at < end; at++) {
      const digit = bytes[at]! - 0x30;
      if (digit >>> 0 > 9) break;
      if (at - start <= 9) nanosecond = (Math.imul(nanosecond, 10) + digit) | 0;
    }
    this.nanosecond = Math.imul(nanosecond, PLACES[Math.min(at - start - 1, 9)]!);
    return at === start + 1 ? start : at;
  }

  private scanOffset(bytes: Buffer, start: number, end: number): boolean {
    this.hasOffset = true;
    this.offset = 0;
    let at = bytes[start] === 0x20 ? start + 1 : start;
    const sign = bytes[at]!;
    if ((sign | 0x20) === 0x7a) return at + 1 === end || isZoneNote(bytes, at + 1, end);
    if (sign !== 0x2b && sign !== 0x2d) return end - at === 3 && ZULU.test(bytes.toString('latin1', at, end));
    const hours = end - at < 3 ? -1 : pair(bytes, at + 1);
    if (hours < 0 || hours > 23) return false;
    let offset = hours * 3600;
    at += 3;
    const gap = bytes[at] === 0x3a ? 1 : 0;
    for (let unit = 60; unit >= 1 && hasPart(bytes, at, end, gap); unit /= 60) {
      const part = pair(bytes, at + gap);
      if (part < 0 || part > 59) return false;
      offset += part * unit;
      at += 2 + gap;
    }
    this.offset = sign === 0x2d ? 0 - offset : offset;
    return at === end || isZoneNote(bytes, at, end);
  }
}

const PLACES = Int32Array.of(0, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1);

function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

/** Two digits as a number, or -1. */
function pair(bytes: Buffer, at: number): number {
  const tens = bytes[at]! - 0x30;
  const ones = bytes[at + 1]! - 0x30;
  return (tens | ones | (9 - tens) | (9 - ones)) < 0 ? -1 : tens * 10 + ones;
}

function hasPart(bytes: Buffer, at: number, end: number, gap: number): boolean {
  return at + gap + 2 <= end && (gap === 1 ? bytes[at] === 0x3a : isDigit(bytes[at]!));
}

/** Java adds `[Europe/Paris]` after the offset, and Go ` CET`. The offset says it all. */
function isZoneNote(bytes: Buffer, start: number, end: number): boolean {
  return end - start < 64 && /^(?:\[[\w/+-]+\]| [A-Z]{3,5})$/.test(bytes.toString('latin1', start, end));
}
