import { UsageError } from '@viewgate/core';
import { audit, type Hop, percent } from '@viewgate/views';
import { withStreams } from '../connect.ts';
import type { CommonOptions } from '../define.ts';
import { counted, excerpt, print, printJson } from '../output.ts';
import { filterOf } from './dlq/selection.ts';

interface Options extends CommonOptions {
  readonly view?: string;
  readonly since?: string;
  readonly until?: string;
}

export function main(options: Options): Promise<boolean> {
  const { view, since, until } = filterOf(options, []);
  if (since !== undefined && since >= (until ?? Date.now() + 1))
    throw new UsageError('--since must be before --until, or before now.');
  const only = (name: string): boolean => view === undefined || name === view || name.endsWith(`.${view}`);

  return withStreams(options, async (chosen, { streams }) => {
    const hops: Hop[] = [];
    for (const context of chosen) hops.push(...(await audit(context, streams, { since, until, only })));
    if (hops.length === 0) throw new UsageError(`No stream has a view or a table named "${view}".`);
    const first = hops.find(({ ok }) => !ok);
    if (options.json) await printJson({ ok: !first, first: first?.view, hops });
    else print(...chosen.flatMap(({ stream }) => describeStream(stream.name, hops)), conclusion(hops, first));
    return !first;
  });
}

function describeStream(stream: string, all: readonly Hop[]): string[] {
  const hops = all.filter((hop) => hop.stream === stream);
  const width = Math.max(...hops.map((hop) => titleOf(hop).length));
  return hops.length === 0 ? [] : [`${stream}:`, ...hops.flatMap((hop) => describeHop(hop, width)), ''];
}

function titleOf({ kind, source, view }: Hop): string {
  return kind === 'kafka' ? `${source} → ${view}` : view;
}

function describeHop(hop: Hop, width: number): string[] {
  const { ok, judged, expected, actual, unit, share, lettered, kafka, findings, reasons } = hop;
  const number = (value: number): string => value.toLocaleString('en-US');
  const figures = [
    kafka && counted(kafka.records, 'record'),
    expected &&
      `${number(actual ?? 0)} of ${number(expected)} ${unit === 'rows' || unit === 'keys' ? unit : `in ${unit}`}`,
    share !== undefined && `passes ${percent(share)}`,
    lettered && `${counted(lettered, 'row')} in letters`,
    kafka?.rejected && `${number(kafka.rejected)} rejected`,
    kafka?.tombstones && counted(kafka.tombstones, 'tombstone'),
    kafka?.dropped && `${number(kafka.dropped)} dropped`,
    kafka?.lag && `lag ${number(kafka.lag)}`,
  ];
  const details = [
    ...findings.flatMap(({ message, period, fix }) => [
      message,
      ...(period ? [`Period: ${period.from} to ${period.to}`] : []),
      `Fix: ${fix}`,
    ]),
    ...reasons.map((reason) => excerpt(reason, 300)),
  ];
  const verdict = !ok ? 'FINDING' : judged ? 'ok' : 'not judged';
  return [
    `  ${verdict.padEnd(10)}  ${titleOf(hop).padEnd(width)}  ${figures.filter(Boolean).join(', ')}`.trimEnd(),
    ...details.map((line) => `${' '.repeat(16)}${line}`),
  ];
}

function conclusion(hops: readonly Hop[], first: Hop | undefined): string {
  const period = first?.findings[0]?.period;
  if (first)
    return `The first hop that disagrees is ${first.view}${period ? `, from ${period.from} to ${period.to}` : ''}.`;
  const unjudged = hops.filter(({ judged }) => !judged).length;
  return `No finding in ${counted(hops.length, 'hop')}${unjudged > 0 ? `, of which ${unjudged} could not be judged` : ''}.`;
}
