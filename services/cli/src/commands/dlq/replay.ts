import { dryRun, emptySummary, type ReplaySummary, replay } from '@viewgate/delivery';
import type { StreamContext } from '@viewgate/gateway';
import type { LetterFilter } from '@viewgate/letters';
import { Presets, SingleBar } from 'cli-progress';
import { stopSignal, withStreams } from '../../connect.ts';
import { positiveNumber } from '../../input.ts';
import { counted, print, printJson } from '../../output.ts';
import { readMends } from './mends.ts';
import { type FilterOptions, filterOf, openLetters, withLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly dryRun?: boolean;
  readonly from?: string;
  readonly rate?: string;
  readonly resend?: boolean;
}

export async function main(options: Options, operands: string[]): Promise<boolean> {
  const chosen = filterOf(options, operands);
  const lettersPerSecond = options.rate === undefined ? undefined : positiveNumber('--rate', options.rate);
  const mends = options.from === undefined ? undefined : await readMends(options.from);
  const ids = mends ? new Set([...mends.keys()].filter((id) => chosen.ids?.has(id) ?? true)) : chosen.ids;
  const filter = { ...chosen, ids };

  return withStreams(options, async (all) => {
    const contexts = await withLetters(all);
    const bar = process.stderr.isTTY ? await startBar(contexts, filter) : undefined;
    const signal = stopSignal();
    const total = emptySummary();
    const onProgress = ({ replayed, failed }: ReplaySummary): void =>
      bar?.update(total.replayed + total.failed + replayed + failed);
    try {
      for (const context of contexts) {
        const run = options.dryRun ? dryRun : replay;
        const summary = await run(context, {
          filter,
          mends,
          lettersPerSecond,
          resend: options.resend,
          signal,
          onProgress,
        });
        for (const key of Object.keys(total) as (keyof ReplaySummary)[]) total[key] += summary[key];
      }
    } finally {
      bar?.stop();
    }

    if (options.json) await printJson({ dryRun: options.dryRun ?? false, ...total });
    else
      print(
        ...describe(total, options.dryRun ?? false),
        ...(signal.aborted ? ['Stopped early; the rest are still open.'] : []),
      );
    return !signal.aborted && (options.dryRun || total.failed + total.orphaned + total.unsettled === 0);
  });
}

async function startBar(contexts: readonly StreamContext[], filter: LetterFilter): Promise<SingleBar> {
  let count = 0;
  for await (const page of openLetters(contexts, filter)) count += page.length;
  const format = '{bar} {value} of {total} letters, {eta_formatted} left';
  const bar = new SingleBar({ format, clearOnComplete: true, gracefulExit: false }, Presets.shades_classic);
  bar.start(count, 0);
  return bar;
}

function describe({ replayed, failed, newLetters, unsettled, orphaned }: ReplaySummary, isDryRun: boolean): string[] {
  const line = (count: number, what: string): string[] => (count > 0 ? [`${counted(count, 'letter')} ${what}`] : []);
  return [
    isDryRun
      ? `${counted(replayed, 'letter')} would pass now. Nothing was written.`
      : `Replayed ${counted(replayed, 'letter')}.`,
    ...line(failed, isDryRun ? 'would fail again.' : 'failed again: still open, with the new error.'),
    ...line(newLetters, `${isDryRun ? 'would be ' : ''}written for views further down.`),
    ...line(
      unsettled,
      'left alone until the gateway has closed the block, or a backfill or swap has ended; replay again then.',
    ),
    ...line(orphaned, 'left alone: the view no longer exists. Create it again, or discard.'),
  ];
}
