import { SECONDS_A_DAY } from './calendar.ts';

const CACHED_DAYS = 50_000;
const UTC_NAMES = /^(?:Etc\/)?(?:UTC|UCT|GMT|Universal|Zulu)$/;
const OFFSET = /([+-])(\d\d):(\d\d)(?::(\d\d))?$/;

/** The offsets in force around one day. No zone changes its clocks twice in three days. */
interface Span {
  readonly before: number;
  readonly after: number;
  readonly change: number;
}

/** A time zone's rules, in seconds. They come from Intl, which is slow, so it is asked about each day once. */
export class Zone {
  private readonly format: Intl.DateTimeFormat | undefined;
  private readonly fixed: number;
  private readonly spans: Map<number, Span> = new Map();

  /** Throws a RangeError for a name that it does not know. */
  constructor(name: string) {
    const isFixed = UTC_NAMES.test(name) || name.startsWith('Fixed/UTC');
    this.fixed = parseOffset(name);
    this.format = isFixed
      ? undefined
      : new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
  }

  toLocal(instant: number): number {
    if (this.format === undefined) return instant + this.fixed;
    const span = this.spanOf(instant);
    return instant + (instant < span.change ? span.before : span.after);
  }

  /** The earlier instant where the clocks went back, as ClickHouse takes it; NaN for a time that they skipped. */
  toInstant(local: number): number {
    if (this.format === undefined) return local - this.fixed;
    const { before, after, change } = this.spanOf(local);
    if (local - before < change) return local - before;
    return local - after >= change ? local - after : Number.NaN;
  }

  private spanOf(seconds: number): Span {
    const day = Math.floor(seconds / SECONDS_A_DAY);
    let span = this.spans.get(day);
    if (span === undefined) {
      if (this.spans.size === CACHED_DAYS) this.spans.clear();
      span = this.search((day - 1) * SECONDS_A_DAY, (day + 2) * SECONDS_A_DAY);
      this.spans.set(day, span);
    }
    return span;
  }

  private search(from: number, to: number): Span {
    const offsetAt = (instant: number): number => parseOffset(this.format!.format(instant * 1000));
    const before = offsetAt(from);
    const after = offsetAt(to);
    let low = from;
    let change = to;
    while (before !== after && change - low > 1) {
      const middle = Math.floor((low + change) / 2);
      if (offsetAt(middle) === before) low = middle;
      else change = middle;
    }
    return { before, after, change };
  }
}

function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  const size = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return sign === '-' ? 0 - size : size;
}
