import { suggest, tablesOf, UsageError } from '@viewgate/core';
import { describeReplay, dryRun, emptySummary, isClean, type ReplaySummary, replay } from '@viewgate/delivery';
import type { StreamContext } from '@viewgate/gateway';
import type { LetterFilter } from '@viewgate/letters';
import { Presets, SingleBar } from 'cli-progress';
import { stopSignal, withStreams } from '../../connect.ts';
import { positiveNumber } from '../../input.ts';
import { print, printJson } from '../../output.ts';
import { readMends } from './mends.ts';
import { type FilterOptions, filterOf, openLetters, withLetters } from './selection.ts';

interface Options extends FilterOptions {
  readonly dryRun?: boolean;
  readonly from?: string;
  readonly rate?: string;
  readonly resend?: boolean;
  readonly skip?: boolean;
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
          skip: options.skip,
          signal,
          onProgress,
        });
        for (const key of Object.keys(total) as (keyof ReplaySummary)[]) total[key] += summary[key];
      }
    } finally {
      bar?.stop();
    }

    if (filter.view && Object.values(total).every((count) => count === 0)) await requireView(all, filter.view);
    if (options.json) await printJson({ dryRun: options.dryRun ?? false, ...total });
    else
      print(
        ...describeReplay(total, options.dryRun ?? false),
        ...(signal.aborted ? ['Stopped early; the rest are still open.'] : []),
      );
    return !signal.aborted && (options.dryRun || isClean(total));
  });
}

/** A misspelt name must not look like a view that has no letters. */
async function requireView(contexts: readonly StreamContext[], view: string): Promise<void> {
  const graphs = await Promise.all(
    contexts.flatMap(({ stream, pipeline }) => tablesOf(stream).map((table) => pipeline.readGraph(table))),
  );
  const names = graphs.flatMap(({ views }) => views.map(({ name, table }) => (view.includes('.') ? name : table)));
  if (!names.includes(view))
    throw new UsageError(`There is no view "${view}", and no letter names it${suggest(view, names)}`);
}

async function startBar(contexts: readonly StreamContext[], filter: LetterFilter): Promise<SingleBar> {
  let count = 0;
  for await (const page of openLetters(contexts, filter)) count += page.length;
  const format = '{bar} {value} of {total} letters, {eta_formatted} left';
  const bar = new SingleBar({ format, clearOnComplete: true, gracefulExit: false }, Presets.shades_classic);
  bar.start(count, 0);
  return bar;
}
