import type { Letter, Report } from '@viewgate/core';
import type { LetterStore } from '@viewgate/letters';

/** Writes letters and then reports them, once for each stage and view. */
export async function writeLetters(
  store: LetterStore,
  letters: Iterable<Letter>,
  { block, time, report }: { readonly block: string; readonly time: number; readonly report: Report },
): Promise<void> {
  const tallies = new Map<string, { first: Letter; count: number }>();
  function* counted(): Generator<Letter> {
    for (const letter of letters) {
      const key = `${letter.stage} ${letter.path.at(-1)}`;
      const tally = tallies.get(key) ?? { first: letter, count: 0 };
      tallies.set(key, tally);
      tally.count++;
      yield letter;
    }
  }
  await store.write(counted(), time);
  for (const { first, count } of tallies.values()) {
    const { stage, path, error } = first;
    report({ event: 'letters-written', block, stage, view: path.at(-1), letters: count, message: error.message });
  }
}
