/** One appearance of a key: a row of the parcel, or a winner in the ledger. */
export interface Sighting {
  readonly source: number;
  readonly offset: number;
  readonly item: number;
  /** The Kafka record's. */
  readonly time: number;
}

function compare(a: Sighting, b: Sighting): number {
  return a.time - b.time || a.source - b.source || a.offset - b.offset || a.item - b.item;
}

/**
 * Which of one key's `candidates` repeat a winner within the window. It does not depend on their order, nor on whether
 * their own winners are in the ledger already, so a block that is delivered again decides alike.
 */
export function repeatsAmong<T extends Sighting>(
  candidates: readonly T[],
  ledger: readonly Sighting[],
  window: number,
): T[] {
  const repeats: T[] = [];
  const sorted = ledger.toSorted(compare);
  let lastWinner: Sighting | undefined;
  let from = 0;
  for (const candidate of candidates.toSorted(compare)) {
    while (from < sorted.length && sorted[from]!.time < candidate.time - window) from++;
    let isRepeat = lastWinner !== undefined && candidate.time - lastWinner.time <= window;
    for (let at = from; !isRepeat && at < sorted.length && sorted[at]!.time <= candidate.time + window; at++) {
      isRepeat = compare(sorted[at]!, candidate) !== 0;
    }
    if (isRepeat) repeats.push(candidate);
    else lastWinner = candidate;
  }
  return repeats;
}
