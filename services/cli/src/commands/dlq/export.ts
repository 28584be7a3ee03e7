import { open } from 'node:fs/promises';
import { finished } from 'node:stream/promises';
import { messageOf, UsageError } from '@viewgate/core';
import type { LetterJson } from '@viewgate/letters';
import { withStreams } from '../../connect.ts';
import { counted, writeJsonLines } from '../../output.ts';
import { type FilterOptions, filterOf, openLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly output?: string;
}

/** `value` is the one field to edit, so it shows what a replay would read. */
function editable({ mended, mended_encoding, ...letter }: LetterJson): LetterJson {
  return mended === undefined ? letter : { ...letter, value: mended, value_encoding: mended_encoding };
}

export function main(options: Options, ids: string[]): Promise<boolean> {
  const filter = filterOf(options, ids);
  return withStreams(options, async (contexts) => {
    // Letters hold users' data, so the file is its owner's alone.
    const opening = options.output === undefined ? undefined : open(options.output, 'w', 0o600);
    const handle = await opening?.catch((error: unknown) => {
      throw new UsageError(`Cannot write the export: ${messageOf(error)}`);
    });
    const file = handle?.createWriteStream();
    let count = 0;
    for await (const page of openLetters(contexts, filter)) {
      count += page.length;
      await writeJsonLines(file ?? process.stdout, page.map(editable));
    }
    if (!file) return true;
    await finished(file.end());
    const next = `Edit each "value", then run \`viewgate dlq replay --from ${options.output}\`.`;
    process.stderr.write(`Wrote ${counted(count, 'letter')}. ${next}\n`);
    return true;
  });
}
