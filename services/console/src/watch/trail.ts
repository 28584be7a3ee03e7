import type { Flow, History, Series } from '../admin/api.ts';

/** Sums over the stream's partitions at one moment. */
export interface Mark {
  readonly time: number;
  readonly end: number;
  readonly lag: number;
  /** Active parts in the fullest partition of any table, if they were counted. */
  readonly fullest?: number;
}

const HOUR_MS = 3_600_000;
/** Offsets move a block at a time, so a shorter span would show the blocks and not the flow. */
const RATE_SPAN_MS = 60_000;
const LEAST_STEP_MS = 1_500;

/** The last hour of a stream's offsets, and the rates and the wait that follow from them. */
export class Trail {
  private readonly marks: Mark[] = [];

  get last(): Mark | undefined {
    return this.marks.at(-1);
  }

  add(mark: Mark): void {
    const { marks, last } = this;
    if (last && mark.time - last.time < LEAST_STEP_MS) return;
    marks.push(mark);
    marks.splice(
      0,
      marks.findIndex(({ time }) => time > mark.time - HOUR_MS - RATE_SPAN_MS),
    );
  }

  flow(now: Mark): Flow {
    const rates = ratesBetween(this.marks[this.spanStart(now, 0)], now);
    if (now.lag === 0) return { ...rates, waitMs: 0 };
    // The oldest waiting record arrived when the topics' end passed the place where the group is now.
    const place = now.end - now.lag;
    const before = this.marks.findLast(({ end }) => end <= place);
    const after = this.marks.find(({ time }) => time > (before?.time ?? -1)) ?? now;
    if (!before) return { ...rates, waitMs: now.time - after.time, isWaitLonger: true };
    const share = Math.min(1, (place + 1 - before.end) / Math.max(1, after.end - before.end));
    return { ...rates, waitMs: Math.max(0, Math.round(now.time - before.time - share * (after.time - before.time))) };
  }

  history(): Omit<History, 'insertMs'> {
    let start = 0;
    const points = this.marks.map((mark) => {
      start = this.spanStart(mark, start);
      return { ...mark, ...ratesBetween(this.marks[start], mark) };
    });
    const series = (key: keyof (typeof points)[number]): Series =>
      points.flatMap((point) => (point[key] === undefined ? [] : [[point.time, point[key]] as const]));
    return {
      produced: series('produced'),
      delivered: series('delivered'),
      lag: series('lag'),
      fullest: series('fullest'),
    };
  }

  /** The index of the latest mark that is a whole span older, or else of the oldest. */
  private spanStart({ time }: Mark, from: number): number {
    let start = from;
    while ((this.marks[start + 1]?.time ?? time) <= time - RATE_SPAN_MS) start++;
    return start;
  }
}

/** A sum that falls means a reset or a new topic, and says nothing of the rate. */
function ratesBetween(from: Mark | undefined, to: Mark): Pick<Flow, 'produced' | 'delivered'> {
  if (!from || to.time - from.time < LEAST_STEP_MS) return {};
  const rate = (records: number): number | undefined =>
    records < 0 ? undefined : (1000 * records) / (to.time - from.time);
  return { produced: rate(to.end - from.end), delivered: rate(to.end - to.lag - (from.end - from.lag)) };
}
