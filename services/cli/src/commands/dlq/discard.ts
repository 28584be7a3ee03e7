import { UsageError } from '@viewgate/core';
import { discard } from '@viewgate/delivery';
import { withStreams } from '../../connect.ts';
import { counted, print, printJson } from '../../output.ts';
import { type FilterOptions, filterOf, withLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly yes?: boolean;
}

export function main(options: Options, ids: string[]): Promise<boolean> {
  const filter = filterOf(options, ids);
  if (!options.yes && !options.stream && Object.values(filter).every((condition) => condition === undefined)) {
    throw new UsageError('With no filter this would discard every letter. Give a filter, or --yes.');
  }
  return withStreams(options, async (contexts) => {
    const total = { discarded: 0, unsettled: 0 };
    for (const context of await withLetters(contexts)) {
      const { discarded, unsettled } = await discard(context, filter);
      total.discarded += discarded;
      total.unsettled += unsettled;
    }
    const left =
      total.unsettled > 0 ? ` Left ${total.unsettled} that an open block or an interrupted replay still needs.` : '';
    if (options.json) await printJson(total);
    else print(`Discarded ${counted(total.discarded, 'letter')}.${left}`);
    return total.unsettled === 0;
  });
}
