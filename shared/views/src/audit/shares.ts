import { type ClickHouse, isSyntax, quoteName, replaceTable, tokenize } from '@viewgate/clickhouse';
import { type Finding, nowInSeconds, periodOf, type Window } from './hop.ts';
import { storedRows } from './lettered-rows.ts';
import { keyColumnsOf, mergingOf, secondsOf, timeColumnAmong, within } from './tables.ts';
import { findStep, isClearlyBelow, pooled, type Slice } from './trend.ts';
import type { Feeder } from './view-traits.ts';

const SLICES = 12;
/** The newest rows get a slice of their own, so that a change shows before it weighs in the window. */
const RECENT_SECONDS = 300;

export function percent(share: number): string {
  return `${Number((share * 100).toPrecision(4))}%`;
}

/** How many of the source's rows get past the view's joins and filters, over time. Lettered rows are in neither count. */
export async function readSlices(
  clickhouse: ClickHouse,
  feeder: Feeder,
  window: Window,
  lettered: readonly string[],
): Promise<Slice[]> {
  const { source, view, isAggregating, isDirect, multiplies } = feeder;
  if (isAggregating && !isDirect) return [];
  const keys = keyColumnsOf(source);
  const column = timeColumnAmong(
    source,
    source.columns.filter(({ name }) => mergingOf(source) === 'keeps' || keys.includes(name)),
  );
  const time = column && quoteName(column.name);
  const rows = storedRows(feeder, within(time, window), lettered);
  const cuts = time && isDirect ? await readCuts(clickhouse, rows, secondsOf(time)) : [];
  const slice =
    time && cuts.length > 0 ? `roundDown(${secondsOf(time)}, CAST([${cuts}] AS Array(Int64)))` : 'toInt64(0)';
  const sliced = `(SELECT *, ${slice} AS _vg_slice FROM ${rows})`;

  const select = (output: string): string => replaceTable(withOutput(view.select, output), view.source, sliced);
  // Where a row can give several, the rows are numbered so that each counts once.
  const numbered = `(SELECT *, rowNumberInAllBlocks() AS _vg_row FROM ${sliced})`;
  const outputs = isAggregating
    ? 'groupBitmapMapState(map(_vg_slice, _vg_row)) AS _vg_rows'
    : 'map(_vg_slice, _vg_row) AS _vg_rows';
  const distinct = `SELECT _vg_at, 0, _vg_counts[_vg_at]
    FROM (SELECT groupBitmapMap${isAggregating ? 'Merge' : ''}(_vg_rows) AS _vg_counts
          FROM (${replaceTable(withOutput(view.select, outputs), view.source, numbered)}))
    ARRAY JOIN mapKeys(_vg_counts) AS _vg_at`;
  const all = isAggregating
    ? `SELECT _vg_at, 0, _vg_count FROM (${select('sumMap([_vg_slice], [toUInt64(1)]) AS _vg_counts')})
       ARRAY JOIN _vg_counts.1 AS _vg_at, _vg_counts.2 AS _vg_count`
    : isDirect
      ? `SELECT _vg_at, 0, count() FROM (${select('_vg_slice AS _vg_at')}) GROUP BY _vg_at`
      : `SELECT toInt64(0), 0, count() FROM (${replaceTable(view.select, view.source, rows)})`;
  return clickhouse.rows<Slice>(
    `SELECT start, sum(taken) AS rows, sum(kept) AS passed
     FROM (SELECT _vg_slice AS start, count() AS taken, toUInt64(0) AS kept FROM ${sliced} GROUP BY start UNION ALL ${isDirect && multiplies ? distinct : all})
     GROUP BY start HAVING rows > 0 ORDER BY start`,
  );
}

/** Slices of equal rows, not of equal time, so that a history of seconds serves as well as one of hours. */
async function readCuts(clickhouse: ClickHouse, rows: string, seconds: string): Promise<number[]> {
  const levels = Array.from({ length: SLICES - 1 }, (_, at) => (at + 1) / SLICES);
  const [found] = await clickhouse.rows<{ _vg_first: number; _vg_last: number; _vg_cuts: number[] }>(
    `SELECT min(${seconds}) AS _vg_first, max(${seconds}) AS _vg_last, quantiles(${levels})(${seconds}) AS _vg_cuts FROM ${rows}`,
  );
  if (!found) return [];
  const recent = Math.min(found._vg_last, nowInSeconds()) - RECENT_SECONDS;
  const cuts = [...found._vg_cuts.map(Math.round), recent].filter((cut) => cut > found._vg_first);
  return [...new Set([found._vg_first, ...cuts])].sort((a, b) => a - b);
}

/** Adds to the list of the outermost SELECT. */
function withOutput(select: string, output: string): string {
  let depth = 0;
  const from = tokenize(select).find((token, at, tokens) => {
    depth += Number(isSyntax(token, '(')) - Number(isSyntax(token, ')'));
    return depth === 0 && isSyntax(token, 'FROM') && !isSyntax(tokens[at - 1], 'DISTINCT');
  });
  return `${select.slice(0, from?.start)}, ${output} ${select.slice(from?.start)}`;
}

export function judgeShare(
  feeder: Feeder,
  slices: readonly Slice[],
  window: Window,
  least: number | undefined,
): Finding[] {
  const { view, source, unsteady, multiplies, isDirect } = feeder;
  const since = (start: number): Finding['period'] => (start > 0 ? periodOf({ ...window, since: start }) : undefined);
  const findings: Finding[] = [];
  if (least !== undefined && slices.length > 0) {
    const tails = slices.map((_, at) => slices.slice(at));
    const low = tails.find((tail, at) => (at === 0 ? pooled(tail).share < least : isClearlyBelow(tail, least)));
    if (low?.[0]) {
      findings.push({
        kind: 'below-min-pass',
        message: `${view.name} passes ${percent(pooled(low).share)} of the rows of ${source.name}, and its min_pass is ${percent(least)}.`,
        fix: 'Look at its WHERE and its joins, and at what producers send.',
        period: since(low[0].start),
      });
    }
  }
  const step = unsteady || (multiplies && !isDirect) ? undefined : findStep(slices);
  if (step) {
    findings.push({
      kind: 'share-changed',
      message: `${view.name} passes ${percent(step.after)} of the rows of ${source.name}, where it passed ${percent(step.before)} of the earlier ones.`,
      fix: 'Look for values that its WHERE does not expect. If the change is meant, this ends once the window has moved past it.',
      period: since(step.start),
    });
  }
  return findings;
}
