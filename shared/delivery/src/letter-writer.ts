import type { Letter, Report } from '@viewgate/core';
import type { LetterStore } from '@viewgate/letters';

type Tallies = Map<string, { first: Letter; count: number }>;

/** Writes letters and then reports them, once for each stage and view. */
export async function writeLetters(
  store: LetterStore,
  letters: Iterable<Letter>,
  { block, time, report }: { readonly block: string; readonly time: number; readonly report: Report },
): Promise<void> {
  const tallies: Tallies = new Map();
  await store.write(counted(letters, tallies), time);
  for (const { first, count } of tallies.values()) {
    const { stage, path, error } = first;
    report({ event: 'letters-written', block, stage, view: path.at(-1), letters: count, message: error.message });
  }
}

/** Not a closure: each closure of a generator is a new class to V8, which would compile the store's loop again for it. */
function* counted(letters: Iterable<Letter>, tallies: Tallies): Generator<Letter> {
  for (const letter of letters) {
    const key = `${letter.stage} ${letter.path.at(-1)}`;
    const tally = tallies.get(key) ?? { first: letter, count: 0 };
    tallies.set(key, tally);
    tally.count++;
    yield letter;
  }
}
