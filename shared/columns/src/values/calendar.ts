import { BytePattern } from '../storage/byte-pattern.ts';
import { viewOf } from '../storage/bytes.ts';

export const SECONDS_A_DAY = 86_400;

const MONTH_LENGTHS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const MINUTE_SIZE = 17;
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
  private secondsAt = -1;
  /** The last time's `YYYY-MM-DDThh:mm:`, which the next one most likely shares, and what it is worth. */
  private readonly minute: BytePattern = new BytePattern();
  private minuteDay = 0;
  private minuteSecond = 0;

  /** False if the text is not written like a date. */
  scan(bytes: Buffer, start: number, end: number): boolean {
    const view = viewOf(bytes);
    const second = this.minute.matches(view, start, end - 2) ? pair(bytes, start + MINUTE_SIZE) : -1;
    if (second >= 0 && second < 60) {
      this.day = this.minuteDay;
      this.second = this.minuteSecond + second;
      this.nanosecond = 0;
      this.hasOffset = false;
      const at = this.scanFraction(bytes, start + MINUTE_SIZE + 2, end);
      if (at === end || this.scanOffset(bytes, at, end)) return true;
    }
    if (!this.scanAny(bytes, start, end)) return false;
    const isUsual = this.secondsAt === start + MINUTE_SIZE && bytes[start + MINUTE_SIZE - 1] === 0x3a;
    if (isUsual && this.second < SECONDS_A_DAY && !Number.isNaN(this.day)) {
      this.minute.learn(view, start, start + MINUTE_SIZE);
      this.minuteDay = this.day;
      this.minuteSecond = this.second - (this.second % 60);
    }
    return true;
  }

  private scanAny(bytes: Buffer, start: number, stop: number): boolean {
    this.secondsAt = -1;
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
        this.secondsAt = at + gap;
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
    for (; at < end && isDigit(bytes[at]!); at++)
      if (at - start <= 9) nanosecond += (bytes[at]! - 0x30) * PLACES[at - start]!;
    this.nanosecond = nanosecond;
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
