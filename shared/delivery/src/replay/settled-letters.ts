import type { StreamConfig } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';
import { type LetterFilter, type LetterStore, matches, Notes, type StoredLetter } from '@viewgate/letters';
import { openIntents } from '../checkpoint.ts';

/** Starts the name of a note that lists the views of a backfill or swap under way. */
export const REBUILT_VIEWS_NOTE = 'rebuilt-views:';

/**
 * The open letters that nothing else will change. While a block is open its letters are its write-ahead log, and may yet
 * be withdrawn; a rebuild is about to supersede those of its views. `onUnsettled` hears of each of those.
 */
export async function* settledLetters(
  { kafka, store, stream }: { readonly kafka: KafkaClient; readonly store: LetterStore; readonly stream: StreamConfig },
  filter: LetterFilter,
  onUnsettled: (letter: StoredLetter) => void,
): AsyncGenerator<StoredLetter[]> {
  // In this order: a letter before that offset whose block is closed now has had its last change.
  const before = await store.topic.offsetAt('latest');
  const open = new Set(openIntents(await kafka.committedOffsets(stream.group)).map(({ block }) => block));
  const rebuilt = new Set([...(await new Notes(store.topic).read<string[]>(REBUILT_VIEWS_NOTE)).values()].flat());
  const { ids } = filter;
  const wanted = { ...filter, group: stream.group };
  for await (const page of store.open({ before, ids: ids && ((id) => ids.has(id)) })) {
    yield page.filter((letter) => {
      if (!matches(letter, wanted)) return false;
      const isUnsettled = open.has(letter.block) || (letter.stage === 'view' && rebuilt.has(letter.view ?? ''));
      if (isUnsettled) onUnsettled(letter);
      return !isUnsettled;
    });
  }
}
