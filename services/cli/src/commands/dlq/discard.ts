import { UsageError } from '@viewgate/core';
import { describeDiscard, discard } from '@viewgate/delivery';
import { withStreams } from '../../connect.ts';
import { print, printJson } from '../../output.ts';
import { type FilterOptions, filterOf, withLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly yes?: boolean;
}

export function main(options: Options, ids: string[]): Promise<boolean> {
  const filter = filterOf(options, ids);
  if (!options.yes && Object.values(filter).every((condition) => condition === undefined)) {
    throw new UsageError(
      `This would discard every letter${options.stream ? ' of the stream' : ''}. Give a filter, or --yes.`,
    );
  }
  return withStreams(options, async (contexts) => {
    const total = { discarded: 0, unsettled: 0 };
    for (const context of await withLetters(contexts)) {
      const { discarded, unsettled } = await discard(context, filter);
      total.discarded += discarded;
      total.unsettled += unsettled;
    }
    if (options.json) await printJson(total);
    else print(describeDiscard(total));
    return total.unsettled === 0;
  });
}
