import { type Bucket, SAMPLES_A_BUCKET } from './compare.ts';
import type { Flow, Mark } from './flow.ts';

/** A key that never rests must show the same gap in this many readings in a row. */
const STEADY_READINGS = 5;
const MOST_READINGS = 7;

/** One comparison of a hop. Its buckets are undefined if the view's SELECT threw. */
export interface Reading {
  readonly buckets: readonly Bucket[] | undefined;
}

export type Confirmation<R> = { readonly reading: R } & (
  | { readonly kind: 'agrees' }
  | { readonly kind: 'disagrees'; readonly buckets: readonly Bucket[] }
  | { readonly kind: 'throws' }
  | { readonly kind: 'unsettled'; readonly reason: string }
);

/**
 * Between two readings, every write that was under way ends. Such a write changes one side, so a key whose two sides
 * stay as they were, and differ, really differs. Where rows keep arriving, a real loss shows as a gap that never changes.
 */
export async function confirm<R extends Reading>(
  flow: Flow,
  first: Mark,
  read: (mark: Mark, isRepeat: boolean) => Promise<R>,
  matters: (bucket: Bucket) => boolean,
): Promise<Confirmation<R>> {
  const marks: Mark[] = [first];
  const history: (readonly Bucket[] | undefined)[] = [];
  /** The keys that have differed in every reading. */
  let suspects: Set<string> | undefined;
  for (;;) {
    const reading = await read(marks.at(-1) as Mark, history.length > 0);
    const departures = reading.buckets?.filter((bucket) => bucket.departure !== '' && matters(bucket));
    if (departures) {
      const keys = departures.flatMap(({ samples }) => samples.map(([key]) => key));
      suspects = new Set(keys.filter((key) => suspects?.has(key) ?? true));
      const isSampled = departures.some(({ samples }) => samples.length === SAMPLES_A_BUCKET);
      if (suspects.size === 0 && !isSampled) return { kind: 'agrees', reading };
      const buckets = lasting(departures, history, marks);
      if (buckets.length > 0) return { kind: 'disagrees', buckets, reading };
    } else if (history.length > 0 && history.at(-1) === undefined) return { kind: 'throws', reading };
    history.push(departures);

    if (history.length === MOST_READINGS) {
      return {
        kind: 'unsettled',
        reason: 'rows kept arriving, and the two sides never differed in the same way for long',
        reading,
      };
    }
    const mark = await flow.settle();
    if (typeof mark === 'string') return { kind: 'unsettled', reason: `${mark} has not ended`, reading };
    marks.push(mark);
  }
}

function lasting(
  buckets: readonly Bucket[],
  history: readonly (readonly Bucket[] | undefined)[],
  marks: readonly Mark[],
): Bucket[] {
  const signs = (earlier: readonly Bucket[] | undefined, part: 1 | 2): Set<string> =>
    new Set(earlier?.flatMap(({ samples }) => samples.map((sample) => sample[part])));
  const states = signs(history.at(-1), 1);
  const gaps = history.slice(1 - STEADY_READINGS).map((earlier) => signs(earlier, 2));
  // Equal blocks that follow without a break, or that each have a bad row, would give equal gaps too.
  const recent = marks.slice(1 - STEADY_READINGS);
  const trustsGaps =
    gaps.length === STEADY_READINGS - 1 &&
    recent.some(({ underWay }) => underWay.length === 0) &&
    recent.every(({ letters }) => letters.every((each, at) => each === recent[0]?.letters[at]));
  return buckets.filter(({ samples }) =>
    samples.some(([, state, gap]) => states.has(state) || (trustsGaps && gaps.every((seen) => seen.has(gap)))),
  );
}
