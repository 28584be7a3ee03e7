import type { LetterError, RowList } from '@viewgate/core';
import { without } from '../row-lists.ts';
import type { Trait, TraitIndex } from './traits.ts';

export type Failures = Map<number, LetterError>;

export interface Search {
  probe(rows: RowList): Promise<LetterError | undefined>;
  /** Each row by itself, all at once, where the caller has the sessions for that. */
  probeEach?(rows: readonly number[]): Promise<(LetterError | undefined)[]>;
  readonly index: TraitIndex;
  /** The columns that may explain this error, the likeliest first. */
  columnsFor(error: LetterError): readonly string[];
  /** Traits that predicted failures before. The search adds and removes some. */
  readonly traits: Trait[];
}

/**
 * ClickHouse has no try-catch, so proving a row bad takes a query. Once this many suspects in a row, spread over the
 * block, have all failed, the rest are presumed to fail too: healthy views must not wait half an hour for each block.
 */
export const PROOFS_BEFORE_PRESUMING = 1_000;
/** How many rows with a trait must fail before all of them become suspects. */
const TRIAL_ROWS = 2;
const PROBES_AT_ONCE = 4;
/** Fewer suspects than this are not worth opening more sessions for. */
const MANY_SUSPECTS = 16;
/** Shrinking a failing set stops here, and the set is lettered as it then stands. */
const MOST_SHRINKING_PROBES = 300;

/** Finds rows such that the others pass together. Halving finds the first; its values then point at the rest. */
export async function findBadRows(rows: RowList, search: Search): Promise<Failures> {
  const bad: Failures = new Map();
  const passedAlone = new Map<number, true>();
  let unexplained = 0;

  /** Probes rows with the trait one by one, until `most` have failed; false as soon as one passes. */
  const failOneByOne = async (suspects: RowList, most: number): Promise<boolean> => {
    let error: LetterError | undefined;
    const chosen = spread(suspects, most);
    const wave = search.probeEach && chosen.length >= MANY_SUSPECTS ? PROBES_AT_ONCE : 1;
    for (let at = 0; at < chosen.length; at += wave) {
      const errors = await (search.probeEach?.(chosen.slice(at, at + wave)) ??
        Promise.all([search.probe(Uint32Array.of(chosen[at]!))]));
      for (const [index, found] of errors.entries()) {
        if (found) bad.set(chosen[at + index]!, found);
        else passedAlone.set(chosen[at + index]!, true);
      }
      if (errors.includes(undefined)) return false;
      [error] = errors;
    }
    if (error && most === PROOFS_BEFORE_PRESUMING) {
      const presumed: LetterError = { ...error, scope: 'presumed' };
      for (const row of suspects) if (!bad.has(row)) bad.set(row, presumed);
    }
    return true;
  };
  const suspectsOf = (trait: Trait): RowList => without(without(search.index.having(trait, rows), bad), passedAlone);

  const learnFrom = async (row: number, error: LetterError): Promise<void> => {
    // Where rows fail for no visible reason, looking for one gets rarer and rarer.
    unexplained++;
    if ((unexplained & (unexplained - 1)) !== 0) return;
    for (const trait of search.index.traitsOf(row, search.columnsFor(error))) {
      const suspects = suspectsOf(trait);
      if (suspects.length === 0 || !(await failOneByOne(suspects, TRIAL_ROWS))) continue;
      if (!(await failOneByOne(without(suspects, bad), PROOFS_BEFORE_PRESUMING))) continue;
      if (suspects.length > TRIAL_ROWS) unexplained = 0;
      search.traits.push(trait);
    }
  };

  const sift = async (range: RowList): Promise<void> => {
    const open = without(range, bad);
    const error = open.length > 0 ? await search.probe(open) : undefined;
    if (!error) return;
    if (open.length === 1) {
      bad.set(open[0]!, error);
      return learnFrom(open[0]!, error);
    }
    const known = bad.size;
    await sift(open.subarray(0, open.length >> 1));
    await sift(open.subarray(open.length >> 1));
    if (bad.size > known) return;
    const set = await shrink(open, error, search);
    for (const row of set.rows) bad.set(row, set.error);
  };

  for (const trait of search.traits.splice(0)) {
    if (await failOneByOne(suspectsOf(trait), PROOFS_BEFORE_PRESUMING)) search.traits.push(trait);
  }
  // Pieces that pass apart may fail together, so only a round that finds nothing is proof.
  for (let known = -1; known < bad.size; ) {
    known = bad.size;
    await sift(rows);
  }
  return bad;
}

/** Up to `most` rows, in an order whose every beginning is an even sample. */
function spread(rows: RowList, most: number): number[] {
  const mask = 2 ** (32 - Math.clz32(Math.max(rows.length - 1, 1))) - 1;
  const stride = Math.floor(mask * 0.618) | 1;
  const chosen: number[] = [];
  for (let at = 0; chosen.length < Math.min(most, rows.length); at = (at + stride) & mask) {
    if (at < rows.length) chosen.push(rows[at]!);
  }
  return chosen;
}

/** Drops ever smaller pieces of a set that fails only as a set, for as long as the rest still fails. */
async function shrink(
  failing: RowList,
  first: LetterError,
  search: Search,
): Promise<{ rows: RowList; error: LetterError }> {
  let rows = failing;
  let error = first;
  let probes = 0;
  for (let size = Math.ceil(rows.length / 4); probes < MOST_SHRINKING_PROBES; size = Math.ceil(size / 2)) {
    for (let at = 0; at < rows.length && rows.length > size && probes++ < MOST_SHRINKING_PROBES; ) {
      const rest = rows.filter((_, index) => index < at || index >= at + size);
      const restError = await search.probe(rest);
      if (restError) [rows, error] = [rest, restError];
      else at += size;
    }
    if (size === 1) break;
  }
  return { rows, error: rows.length > 1 ? { ...error, scope: 'set' } : error };
}
