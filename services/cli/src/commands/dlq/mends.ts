import { splitJson } from '@viewgate/columns';
import { UsageError } from '@viewgate/core';
import type { Mends } from '@viewgate/delivery';
import { bytesOf, letterSchema } from '@viewgate/letters';
import { readInput } from '../../input.ts';

const editedLetter = letterSchema.pick({ id: true, value: true, value_encoding: true });

/** Reads an edited export: one letter a line, pretty-printed, or in an array. One fault refuses the whole file. */
export async function readMends(file: string): Promise<Mends> {
  const bytes = await readInput(file);
  const mends = new Map<string, Buffer | null>();
  if (bytes.length === 0) return mends;
  for (const { start, end, error: malformed } of splitJson(bytes, {
    nesting: 16,
    bad_items: Number.POSITIVE_INFINITY,
  })) {
    const refuse = (reason: string): never => {
      const line = bytes.toString('latin1', 0, start).split('\n').length;
      throw new UsageError(`${file}:${line}: ${reason} Nothing was replayed.`);
    };
    if (malformed) refuse(malformed);
    const { data: letter, error } = editedLetter.safeParse(JSON.parse(bytes.toString('utf8', start, end)));
    if (!letter)
      return refuse(
        `A letter needs its "id", and its "value" as a string with the quotes inside escaped (${error.issues[0]?.path}: ${error.issues[0]?.message}).`,
      );
    const value = bytesOf(letter.value, letter.value_encoding);
    if (letter.value_encoding && value?.toString('base64') !== letter.value) {
      refuse('"value" is not base64; to give it as text, remove "value_encoding".');
    }
    mends.set(letter.id, value);
  }
  return mends;
}
