import { Fault, qualifyName } from '@viewgate/core';
import { withQuietStreams } from '@viewgate/gateway';
import {
  abortRebuild,
  describePlan,
  previewRebuild,
  type RebuildContext,
  type Request,
  rebuild,
} from '@viewgate/views';
import { Presets, SingleBar } from 'cli-progress';
import { stopSignal, withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';
import { positiveNumber } from '../../input.ts';
import { counted, print, printJson } from '../../output.ts';
import { timeOf } from '../dlq/selection.ts';
import { describeOutcome } from './outcome.ts';

export interface RebuildOptions extends CommonOptions {
  readonly yes?: boolean;
  readonly since?: string;
  readonly timeColumn?: string;
  readonly force?: boolean;
  readonly batchRows?: string;
  readonly abort?: boolean;
}

export const UNCHANGED = 'Nothing was changed. Do it with --yes.';
const LINE_EVERY_MS = 10_000;

export function withView(
  options: RebuildOptions,
  name: string,
  work: (context: RebuildContext, view: string) => Promise<void>,
): Promise<boolean> {
  return withStreams(options, async (feeds, { config, kafka, cluster, clickhouse }) => {
    if (!cluster.isOneServer) {
      throw new Fault(
        'setup',
        'rebuild-refused',
        'A backfill or swap works on one server, and the config lists several, so the others would keep the old view.',
        'Run `viewgate pause`, make the change on every server, and run `viewgate resume`.',
      );
    }
    const pause: RebuildContext['pause'] = (streams, during) =>
      withQuietStreams(
        streams.flatMap((wanted) => feeds.filter(({ stream }) => stream.name === wanted)),
        during,
      );
    await work({ config, kafka, clickhouse, feeds, pause }, qualifyName(name, config.clickhouse.database));
    return true;
  });
}

export function runRebuild(options: RebuildOptions, name: string, change?: Request['change']): Promise<boolean> {
  const { since, batchRows } = options;
  const given: Omit<Request, 'view'> = {
    change,
    since:
      since === undefined
        ? undefined
        : { text: since, time: since === 'now' ? since : (timeOf('--since', since) as number) },
    timeColumns: options.timeColumn?.split(',').map((column) => column.trim()),
    batchRows: batchRows === undefined ? undefined : positiveNumber('--batch-rows', batchRows),
    force: options.force,
  };
  return withView(options, name, (context, view) => {
    if (options.abort) return abort(options, context, view);
    return (options.yes ? apply : preview)(options, context, { ...given, view });
  });
}

async function abort({ json }: RebuildOptions, context: RebuildContext, view: string): Promise<void> {
  const aborted = await abortRebuild(context, view);
  if (json) await printJson({ view, aborted });
  else
    print(aborted ? `Gave up. ${view} and its target are as they were.` : `No backfill or swap of ${view} has begun.`);
}

async function preview({ json }: RebuildOptions, context: RebuildContext, request: Request): Promise<void> {
  const { plan, rowsDone } = await previewRebuild(context, request);
  const { steps, warnings } = await describePlan(context.clickhouse, plan);
  if (json) return printJson({ view: request.view, applied: false, steps, warnings, rowsDone });
  print(
    `The plan for ${request.view}:`,
    ...steps.map((step, index) => `  ${index + 1}. ${step}`),
    ...warnings.map((warning) => `Note: ${warning}`),
    ...(rowsDone === undefined ? [] : [`It has begun, and goes on after ${counted(rowsDone, 'row')}.`]),
    UNCHANGED,
  );
}

async function apply({ json, config }: RebuildOptions, context: RebuildContext, request: Request): Promise<void> {
  const format = '{bar} {value} of {total} rows, {eta_formatted} left';
  const bar = new SingleBar({ format, clearOnComplete: true, gracefulExit: false }, Presets.shades_classic);
  let lineAt = Date.now();
  const onProgress = (rows: number, total: number): void => {
    if (process.stderr.isTTY) {
      if (!bar.isActive) bar.start(total, rows);
      bar.setTotal(total);
      bar.update(rows);
    } else if (Date.now() - lineAt > LINE_EVERY_MS) {
      lineAt = Date.now();
      process.stderr.write(`${rows.toLocaleString('en-US')} of ${counted(total, 'row')}\n`);
    }
  };
  const outcome = await rebuild({ ...context, onProgress, signal: stopSignal() }, request).finally(() => bar.stop());
  if (json) await printJson({ applied: true, ...outcome });
  else print(...describeOutcome(outcome, request, config));
}
