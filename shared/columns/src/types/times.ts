import { dayNumber, SECONDS_A_DAY, WrittenTime } from '../values/calendar.ts';
import { digits, POWERS_OF_TEN } from '../values/digits.ts';
import type { TimeKind } from '../values/writer.ts';
import type { Zone } from '../values/zones.ts';
import type { Family, Problem } from './column.ts';
import { FixedColumn, putInteger, putLong, setInteger } from './fixed.ts';
import { INSTANT, INTEGER, LONG, type Tokens } from './tokens.ts';

const OUT_OF_RANGE = 'it is outside the range of the type';
const NARROW_DAYS: Days = { first: dayNumber(1900, 1, 1), last: dayNumber(2299, 12, 31) };
const WIDE_DAYS: Days = { first: dayNumber(0, 1, 1), last: dayNumber(9999, 12, 31) };
/** No type reaches this far, and the calendar still does. */
const FAR_SECONDS = 1e12;
const CLOCK = /^ *(-?)(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)? *$/;

interface Days {
  readonly first: number;
  readonly last: number;
}

export interface TimeOptions {
  readonly wideDates: boolean;
  readonly problem: Problem;
  readonly zone: Zone;
  /** A bare number counts 10^-unit seconds; if undefined, its size tells. */
  readonly unit: number | undefined;
}

/** Brings every way of giving a count of time down to whole seconds and nanoseconds, both rounded down. */
abstract class TemporalColumn extends FixedColumn {
  readonly family: Family = 'time';
  protected readonly written: WrittenTime = new WrittenTime();
  protected readonly zone: Zone;
  protected readonly unit: number | undefined;

  constructor(type: string, options: TimeOptions, width: number) {
    super(type, options.problem, width);
    this.zone = options.zone;
    this.unit = options.unit;
  }

  protected abstract put(seconds: number, nanosecond: number, kind: TimeKind | 'number'): void;

  override integer(value: number): void {
    this.putTicks(value, this.scaleOfCount(value), 'number');
  }

  override numberText(bytes: Buffer, start: number, end: number): void {
    if (!digits.scan(bytes, start, end)) {
      this.problem.note('it is neither an ISO 8601 time nor a number');
      return;
    }
    const { point, negative } = digits;
    const whole = point - (this.unit ?? (point <= 11 ? 0 : point <= 14 ? 3 : point <= 17 ? 6 : 9));
    if (whole > 12) {
      this.problem.note(OUT_OF_RANGE);
      return;
    }
    const seconds = digits.slice(0, whole);
    const nanosecond = digits.slice(whole, whole + 9);
    if (negative) this.putNegative(seconds, nanosecond + (digits.count > whole + 9 ? 1 : 0), 'number');
    else this.put(seconds, nanosecond, 'number');
  }

  override time(ticks: number | bigint, scale: number, kind: TimeKind): void {
    if (kind === 'date') this.put(Number(ticks) * SECONDS_A_DAY, 0, kind);
    else if (typeof ticks === 'number') this.putTicks(ticks, scale, kind);
    else {
      const perSecond = BigInt(POWERS_OF_TEN[scale]!);
      const rest = ((ticks % perSecond) + perSecond) % perSecond;
      this.put(Number((ticks - rest) / perSecond), Number((rest * 1_000_000_000n) / perSecond), kind);
    }
  }

  protected scaleOfCount(count: number): number {
    const size = Math.abs(count);
    return this.unit ?? (size < 1e11 ? 0 : size < 1e14 ? 3 : 6);
  }

  protected putNegative(seconds: number, nanosecond: number, kind: TimeKind | 'number'): void {
    if (nanosecond === 0) this.put(0 - seconds, 0, kind);
    else this.put(-seconds - 1, 1e9 - nanosecond, kind);
  }

  private putTicks(ticks: number, scale: number, kind: TimeKind | 'number'): void {
    const perSecond = POWERS_OF_TEN[scale]!;
    const seconds = Math.floor(ticks / perSecond);
    this.put(seconds, (ticks - seconds * perSecond) * POWERS_OF_TEN[9 - scale]!, kind);
  }
}

/** DateTime, or with a scale, DateTime64. */
export class DateTimeColumn extends TemporalColumn {
  private readonly first: number;
  private readonly last: number;
  private readonly lastFullSecond: number;
  private readonly ticksAfterIt: number;
  private readonly ticksPerSecond: number;
  private readonly tickSize: number;
  private readonly scale: number;

  constructor(type: string, options: TimeOptions, scale: number | undefined) {
    super(type, options, scale === undefined ? 4 : 8);
    const days = options.wideDates ? WIDE_DAYS : NARROW_DAYS;
    const perSecond = 10n ** BigInt(scale ?? 0);
    // At the finest scales, 64 bits run out before the calendar does.
    this.lastFullSecond = Number((2n ** 63n - 1n) / perSecond) - 1;
    this.ticksAfterIt = Number((2n ** 63n - 1n) % perSecond);
    this.first = scale === undefined ? 0 : Math.max(days.first * SECONDS_A_DAY, -this.lastFullSecond - 1);
    this.last =
      scale === undefined ? 0xffff_ffff : Math.min((days.last + 1) * SECONDS_A_DAY - 1, this.lastFullSecond + 1);
    this.scale = scale ?? 0;
    this.ticksPerSecond = POWERS_OF_TEN[this.scale]!;
    this.tickSize = 1e9 / this.ticksPerSecond;
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const { written } = this;
    if (!written.scan(bytes, start, end)) this.numberText(bytes, start, end);
    else if (Number.isNaN(written.day)) this.problem.note('there is no such date or time');
    else {
      const local = written.day * SECONDS_A_DAY + written.second;
      if (written.hasOffset) this.putInstant(local - written.offset, written.nanosecond);
      else this.put(local, written.nanosecond, 'local');
    }
  }

  override takeTokens(tokens: Tokens, from: number, to: number): number {
    return tokens.words[from + 1]! >= 0 ? this.takeTexts(tokens, from, to) : this.takeCounts(tokens, from, to);
  }

  private takeCounts({ words, numbers }: Tokens, from: number, to: number): number {
    const { data, width, scale, ticksPerSecond } = this;
    const least = Math.max(this.first * ticksPerSecond, -Number.MAX_SAFE_INTEGER);
    const most = Math.min(this.last * ticksPerSecond, Number.MAX_SAFE_INTEGER);
    const view = data.reserve(((to - from) >> 1) * width);
    let at = from;
    for (; at < to; at += 2, data.length += width) {
      const kind = words[at + 1]!;
      if (kind !== INSTANT && kind !== LONG && kind !== INTEGER) break;
      const count = kind === INTEGER ? words[at]! : numbers[at >> 1]!;
      const shift = scale - (kind === INSTANT ? words[at]! : this.scaleOfCount(count));
      const ticks = shift >= 0 ? count * POWERS_OF_TEN[shift]! : Math.floor(count / POWERS_OF_TEN[-shift]!);
      if (!(ticks >= least && ticks <= most)) break;
      setInteger(view, data.length, width, ticks);
    }
    return at;
  }

  private takeTexts({ words, bytes, view }: Tokens, from: number, to: number): number {
    const { written, first, lastFullSecond } = this;
    const last = Math.min(this.last, lastFullSecond);
    let at = from;
    for (; at < to && words[at + 1]! >= 0; at += 2) {
      if (!written.scanUsual(bytes, view, words[at]!, words[at + 1]!)) break;
      const local = written.day * SECONDS_A_DAY + written.second;
      const seconds = written.hasOffset ? local - written.offset : this.zone.toInstant(local);
      if (!(seconds >= first && seconds <= last)) break;
      this.putInstant(seconds, written.nanosecond);
    }
    return at;
  }

  protected put(seconds: number, nanosecond: number, kind: TimeKind | 'number'): void {
    if (kind === 'number' || kind === 'instant') this.putInstant(seconds, nanosecond);
    else if (kind === 'clock') this.problem.note('it is a time of day with no date');
    else this.putInstant(Math.abs(seconds) > FAR_SECONDS ? seconds : this.zone.toInstant(seconds), nanosecond);
  }

  private putInstant(seconds: number, nanosecond: number): void {
    if (!(seconds >= this.first && seconds <= this.last)) {
      this.problem.note(Number.isNaN(seconds) ? "the clocks of the column's zone skipped that time" : OUT_OF_RANGE);
      return;
    }
    const fraction = Math.floor(nanosecond / this.tickSize);
    if (this.width === 4) putInteger(this.data, 4, seconds);
    else if (seconds > this.lastFullSecond && fraction > this.ticksAfterIt) this.problem.note(OUT_OF_RANGE);
    else putLong(this.data, seconds, this.ticksPerSecond, fraction);
  }
}

/** Date, or if wide, Date32. */
export class DateColumn extends TemporalColumn {
  private readonly days: Days;

  constructor(options: TimeOptions, wide: boolean) {
    super(wide ? 'Date32' : 'Date', options, wide ? 4 : 2);
    this.days = wide ? (options.wideDates ? WIDE_DAYS : NARROW_DAYS) : { first: 0, last: 0xffff };
  }

  override text(bytes: Buffer, start: number, end: number): void {
    if (this.written.scan(bytes, start, end)) this.putDay(this.written.day);
    else this.numberText(bytes, start, end);
  }

  protected put(seconds: number, nanosecond: number, kind: TimeKind | 'number'): void {
    if (kind === 'clock') this.problem.note('it is a time of day with no date');
    else if (kind === 'number' && this.unit === undefined && Math.abs(seconds) < 1e8) {
      this.putDay(nanosecond === 0 ? smallNumberAsDay(seconds) : Number.NaN);
    } else {
      const isLocal = kind === 'local' || kind === 'date' || Math.abs(seconds) > FAR_SECONDS;
      this.putDay(Math.floor((isLocal ? seconds : this.zone.toLocal(seconds)) / SECONDS_A_DAY));
    }
  }

  private putDay(day: number): void {
    if (day >= this.days.first && day <= this.days.last) putInteger(this.data, this.width, day);
    else this.problem.note(Number.isNaN(day) ? 'there is no such date' : OUT_OF_RANGE);
  }
}

/** Nobody means an epoch by 20819 or 20270101: the first counts days, as Debezium and ClickHouse do. */
function smallNumberAsDay(value: number): number {
  return value < 1e7 ? value : dayNumber(Math.floor(value / 10_000), Math.floor(value / 100) % 100, value % 100);
}

/** Time, or with a scale, Time64. */
export class ClockColumn extends TemporalColumn {
  constructor(
    type: string,
    options: TimeOptions,
    private readonly scale: number | undefined,
  ) {
    super(type, { ...options, unit: options.unit ?? 0 }, scale === undefined ? 4 : 8);
  }

  override text(bytes: Buffer, start: number, end: number): void {
    const parts = end - start < 64 ? CLOCK.exec(bytes.toString('latin1', start, end)) : null;
    if (parts === null) {
      this.numberText(bytes, start, end);
      return;
    }
    const seconds = Number(parts[2]) * 3600 + Number(parts[3]) * 60 + Number(parts[4] ?? 0);
    const nanosecond = Number((parts[5] ?? '').slice(0, 9).padEnd(9, '0'));
    if (parts[1] === '') this.put(seconds, nanosecond, 'clock');
    else this.putNegative(seconds, nanosecond, 'clock');
  }

  protected put(seconds: number, nanosecond: number, kind: TimeKind | 'number'): void {
    const nanoseconds = seconds * 1e9 + nanosecond;
    if (kind !== 'clock' && kind !== 'number') this.problem.note('it is a date, not a time of day');
    else if (Math.abs(nanoseconds) >= 1000 * 3600 * 1e9) this.problem.note(OUT_OF_RANGE);
    else putInteger(this.data, this.width, Math.trunc(nanoseconds / POWERS_OF_TEN[9 - (this.scale ?? 0)]!));
  }
}
