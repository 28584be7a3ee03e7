import { copyRecord, type Letter, shortHash } from '@viewgate/core';
import { batchFromStored } from '@viewgate/kafka';
import { letterFromJson, letterId, letterToJson, type StoredLetter } from '@viewgate/letters';
import type { ReplayContext } from './replay.ts';
import { settledLetters } from './settled-letters.ts';

/** Corrected values, by letter id. */
export type Mends = ReadonlyMap<string, Buffer | null>;

/** The same letter if the value is what it already replays with. */
export function withMend(stored: StoredLetter, mends: Mends | undefined): StoredLetter {
  const value = mends?.get(stored.id);
  if (!value) return stored;
  const letter = letterFromJson(stored);
  if ((letter.mended ?? letter.record.value)?.equals(value)) return stored;
  return letterToJson({ ...letter, mended: letter.record.value?.equals(value) ? undefined : value });
}

/** Stores each correction beside the original value, so that whoever finishes an interrupted replay uses it too. */
export async function mendLetters(context: ReplayContext, mends: Mends): Promise<void> {
  const pages = settledLetters(
    { ...context, stream: context.pipeline.stream },
    { ids: new Set(mends.keys()) },
    () => {},
  );
  for await (const page of pages) {
    const changed = page.flatMap((stored) => {
      const mended = withMend(stored, mends);
      return mended === stored ? [] : letterFromJson(mended);
    });
    await context.store.write(changed);
  }
}

/** Replaces each letter that holds a whole record batch, where today's limit lets it be read, by one letter a record. */
export async function unpackBatches(
  { store, pipeline }: ReplayContext,
  packed: readonly StoredLetter[],
): Promise<{ ids: Set<string>; unreadable: number }> {
  const ids = new Set<string>();
  let unreadable = 0;
  for (const stored of packed) {
    const letter = letterFromJson(stored);
    const { record } = letter;
    const cursor = batchFromStored(
      record,
      record.value ?? Buffer.alloc(0),
      pipeline.stream.limits.decompressed_size,
    ).open();
    if ('unreadable' in cursor) {
      unreadable++;
      continue;
    }
    function* unpacked(records: Exclude<typeof cursor, { unreadable: string }>): Generator<Letter> {
      while (records.next()) {
        const id = letterId(letter.block, records, shortHash([letter.id]));
        ids.add(id);
        yield { ...letter, id, isBatch: undefined, record: copyRecord(records) };
      }
    }
    await store.write(unpacked(cursor));
    await store.close([stored], 'replayed');
  }
  return { ids, unreadable };
}
