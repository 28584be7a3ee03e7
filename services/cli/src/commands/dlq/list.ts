import { type Cause, Causes, placeOf } from '@viewgate/letters';
import { withStreams } from '../../connect.ts';
import { counted, excerpt, print, printJson } from '../../output.ts';
import { type FilterOptions, filterOf, openLetters } from './selection.ts';

export function main(options: FilterOptions, ids: string[]): Promise<boolean> {
  const filter = filterOf(options, ids);
  return withStreams(options, async (contexts) => {
    const causes = new Causes();
    for await (const page of openLetters(contexts, filter)) {
      if (options.json) await printJson(...page);
      else for (const letter of page) causes.add(letter);
    }
    if (options.json) return true;
    const list = causes.list();
    const total = list.reduce((sum, { count }) => sum + count, 0);
    if (total === 0) print('No open letters.');
    else
      print(
        ...list.flatMap(describe),
        `${counted(total, 'open letter')}, ${counted(list.length, 'cause')}. See one whole with \`viewgate dlq show ID\`.`,
      );
    return true;
  });
}

function describe({ id, count, first, last, sample }: Cause): string[] {
  return [
    `${counted(count, 'letter')} in ${sample.stream}: ${placeOf(sample)}`,
    `  cause    ${id}`,
    `  error    ${excerpt(sample.error.message, 300)}`,
    `  seen     ${first} to ${last}`,
    `  sample   ${sample.id}`,
    `           ${sample.value_encoding ? '(base64) ' : ''}${excerpt(sample.value ?? '(no value)', 200)}`,
    '',
  ];
}
