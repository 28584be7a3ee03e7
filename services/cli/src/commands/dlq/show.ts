import { type LetterJson, placeOf } from '@viewgate/letters';
import { withStreams } from '../../connect.ts';
import { positiveNumber } from '../../input.ts';
import { print, printJson } from '../../output.ts';
import { type FilterOptions, filterOf, openLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly limit: string;
}

export function main(options: Options, ids: string[]): Promise<boolean> {
  const filter = filterOf(options, ids);
  const limit = filter.ids?.size ?? positiveNumber('--limit', options.limit);
  return withStreams(options, async (contexts) => {
    const letters: LetterJson[] = [];
    for await (const page of openLetters(contexts, filter)) {
      if (letters.push(...page.slice(0, limit - letters.length)) >= limit) break;
    }
    if (options.json) await printJson(...letters);
    else print(letters.map(describe).join('\n\n') || 'No open letters.');

    const missing = [...(filter.ids ?? [])].filter((id) => !letters.some((letter) => letter.id === id));
    if (missing.length > 0) process.stderr.write(`No open letter has the id ${missing.join(' or ')}.\n`);
    return missing.length === 0;
  });
}

const SCOPES = {
  set: 'fails only together with other rows',
  presumed: 'not tried alone: in a flood, every sampled row like it failed',
};

function describe(letter: LetterJson): string {
  const bytes = (text: string | null, encoding?: string): string =>
    encoding ? `(${encoding}) ${text}` : (text ?? '(null)');
  const fields: [string, string | undefined][] = [
    ['stream', letter.stream],
    ['stage', `${letter.stage}: ${placeOf(letter)}`],
    ['error', letter.error.message],
    ['scope', letter.error.scope && SCOPES[letter.error.scope]],
    ['read at', letter.time],
    ['record', `${letter.topic}/${letter.partition} at offset ${letter.offset}`],
    ['items', letter.items && `${letter.items.join(', ')} of ${letter.item_count}, counted from 0`],
    ['key', bytes(letter.key, letter.key_encoding)],
    ...letter.headers.map((header): [string, string] => [
      'header',
      `${bytes(header.key, header.key_encoding)}: ${bytes(header.value, header.value_encoding)}`,
    ]),
    ['value', bytes(letter.value, letter.value_encoding)],
    ['mended', letter.mended && bytes(letter.mended, letter.mended_encoding)],
  ];
  const lines = fields.flatMap(([name, text]) =>
    text === undefined ? [] : `  ${name.padEnd(8)} ${text.replaceAll('\n', '\n           ')}`,
  );
  return [letter.id, ...lines].join('\n');
}
