import type { RowList } from '@viewgate/core';

const WIDEST_DIGIT = 15;

/** Sorts stably by words that are given for each of `rows`, the most significant first. Returns `rows` if they are in order. */
export function sortRows(rows: RowList, words: readonly Uint32Array[]): RowList {
  if (isSorted(words, rows.length)) return rows;
  let order: Uint32Array | undefined;
  for (const keys of words.toReversed()) order = sortByWord(keys, order);
  const sorted = order!;
  for (let i = 0; i < sorted.length; i++) sorted[i] = rows[sorted[i]!]!;
  return sorted;
}

function isSorted(words: readonly Uint32Array[], count: number): boolean {
  for (let i = 1; i < count; i++) {
    let word = 0;
    while (word < words.length && words[word]![i] === words[word]![i - 1]) word++;
    if (word < words.length && words[word]![i]! < words[word]![i - 1]!) return false;
  }
  return true;
}

/** A radix sort over just the bits in which the keys differ. An undefined order is that of the keys. */
function sortByWord(keys: Uint32Array, given: Uint32Array | undefined): Uint32Array | undefined {
  let least = keys[0]!;
  let greatest = least;
  let rising = true;
  for (let i = 1; i < keys.length; i++) {
    const key = keys[i]!;
    if (key > greatest) greatest = key;
    else if (key < greatest) {
      rising = false;
      if (key < least) least = key;
    }
  }
  if (least === greatest || (rising && given === undefined)) return given;
  const bits = 32 - Math.clz32(greatest - least);
  const width = Math.ceil(bits / Math.ceil(bits / WIDEST_DIGIT));
  let order = given;
  for (let shift = 0; shift < bits; shift += width) order = distribute(keys, order, least | 0, shift, (1 << width) - 1);
  return order;
}

function distribute(
  keys: Uint32Array,
  order: Uint32Array | undefined,
  least: number,
  shift: number,
  mask: number,
): Uint32Array {
  const starts = new Uint32Array(mask + 2);
  for (let i = 0; i < keys.length; i++) starts[(((keys[i]! - least) >>> shift) & mask) + 1]!++;
  for (let digit = 1; digit <= mask; digit++) starts[digit]! += starts[digit - 1]!;
  const next = new Uint32Array(keys.length);
  for (let i = 0; i < keys.length; i++) {
    const position = order === undefined ? i : order[i]!;
    next[starts[((keys[position]! - least) >>> shift) & mask]!++] = position;
  }
  return next;
}
