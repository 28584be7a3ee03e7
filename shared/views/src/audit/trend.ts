/** A stretch of a source's rows in time order, and how many of them a view lets through. */
export interface Slice {
  /** In seconds since the epoch. */
  readonly start: number;
  readonly rows: number;
  readonly passed: number;
}

export interface Step {
  readonly start: number;
  readonly before: number;
  readonly after: number;
}

/** In standard errors: chance goes this far in one trial of 300,000. */
const SIGNIFICANT = 4.5;
/** The share of a smaller slice says too little to widen or break a pattern. */
const FEWEST_ROWS = 30;
const LEAST_HISTORY = 0.15;

export function pooled(slices: readonly Slice[]): { rows: number; share: number } {
  const rows = slices.reduce((sum, slice) => sum + slice.rows, 0);
  return { rows, share: slices.reduce((sum, { passed }) => sum + passed, 0) / rows };
}

/** Whether so few rows passing is more than chance, if the true share were `least`. */
export function isClearlyBelow(slices: readonly Slice[], least: number): boolean {
  const { rows, share } = pooled(slices);
  return rows >= FEWEST_ROWS && least - share > SIGNIFICANT * Math.sqrt((least * (1 - least)) / rows);
}

/** A selective filter swings widely beside its own small share, so only its near end counts. */
function isFar(before: number, after: number): boolean {
  return before - after >= Math.max(0.1 * before, 0.03) || after <= before / 5 || after - before >= 0.25;
}

/**
 * The clearest point since which the share has stayed far from all that it was before. A share that comes back, or
 * that has always swung as much, is no step.
 */
export function findStep(slices: readonly Slice[]): Step | undefined {
  const sharesOf = (some: readonly Slice[]): number[] =>
    some.flatMap(({ rows, passed }) => (rows >= FEWEST_ROWS ? passed / rows : []));
  let best: (Step & { readonly certainty: number }) | undefined;
  for (let cut = 1; cut < slices.length; cut++) {
    const [earlier, later] = [slices.slice(0, cut), slices.slice(cut)];
    const [before, after, all] = [pooled(earlier), pooled(later), pooled(slices)];
    const change = after.share - before.share;
    const certainty = Math.abs(change) / Math.sqrt(all.share * (1 - all.share) * (1 / before.rows + 1 / after.rows));
    if (before.rows < LEAST_HISTORY * all.rows || !(certainty >= SIGNIFICANT) || !isFar(before.share, after.share))
      continue;

    // The change may lie inside the slice on either side of the cut.
    const history = sharesOf(earlier.length > 2 ? earlier.slice(0, -1) : earlier);
    const [low, high] = [Math.min(before.share, ...history), Math.max(before.share, ...history)];
    const present = sharesOf(later.length > 1 ? later.slice(1) : later);
    const stays = present.every((share) => (change < 0 ? share < low : share > high));
    // What the share has moved since, beyond chance, tells a tide from a step.
    const noise = 4 * Math.sqrt((after.share * (1 - after.share) * later.length) / after.rows);
    const drift = Math.max(0, Math.max(...present) - Math.min(...present) - noise);
    if (stays && Math.abs(change) > 1.5 * (high - low) + drift && certainty > (best?.certainty ?? 0)) {
      best = { start: (later[0] as Slice).start, before: before.share, after: after.share, certainty };
    }
  }
  return best;
}
