import type { Finding } from '@viewgate/core';
import { aggregatesOf, partsOf, sqlOf } from '../../syntax/index.ts';
import { engineColumnsOf, familyOf, mergingOf } from '../engines.ts';
import { advice, listed } from '../finding.ts';
import { baseNameOf } from '../measures.ts';
import { computeOnRead } from '../rewrite.ts';
import type { Hop, Subject } from '../subject.ts';

/** A row that comes twice leaves these as they were. */
const IGNORES_REPEATS =
  /^(min|max|any|arg(Min|Max)|first_value|last_value|uniq|groupUniq|groupBit(Or|And|map))|Distinct/;

/** `replacing-source`: a view sees every row that is inserted, not what merges leave of them. */
export function sourceRule(hop: Hop, { graph, stream }: Subject): Finding[] {
  const { source, view, feeds } = hop;
  const family = familyOf(source) ?? '';
  const aggregates = aggregatesOf(...feeds.flatMap(({ origins }) => origins));
  const finding = { rule: 'replacing-source', object: view.name };

  if (family === 'Summing' || family === 'Aggregating') {
    const counts = aggregates.filter((call) => baseNameOf(call) === 'count' && !call.name.includes('Merge'));
    if (counts.length === 0 || source === graph.root) return [];
    const message = `${listed(counts.map((call) => sqlOf(call)))} counts the partial rows that each insert adds to ${source.name}, which is neither its events nor its merged rows.`;
    const fix = advice(`Keep a count in ${source.name}, and add that up with sum() or countMergeState().`);
    return [{ ...finding, severity: 'warning', message, ...fix }];
  }

  const isCollapsing = family.endsWith('Collapsing');
  if (!isCollapsing && family !== 'Replacing' && family !== 'Coalescing') return [];
  const sign = isCollapsing ? engineColumnsOf(source)[0] : undefined;
  // Without a GROUP BY of its own, a view still counts if its target adds the rows up.
  const summed = feeds.filter(({ column }) => {
    const merging = column && mergingOf(view.target, column);
    return merging?.kind === 'sums' || (merging?.kind === 'applies' && merging.name.startsWith('sum'));
  });
  const counting =
    aggregates.length > 0
      ? aggregates.filter((call) => !IGNORES_REPEATS.test(call.name))
      : summed.map(({ expression }) => expression);
  const unsigned = counting.filter(
    (expression) => !partsOf([expression]).some((part) => part.kind === 'column' && part.name === sign),
  );
  const keepsSign = feeds.some(
    ({ column, expression }) => column && expression.kind === 'column' && expression.name === sign,
  );
  if (unsigned.length === 0 || (keepsSign && aggregates.length > 0)) return [];

  const what = listed(unsigned.map((expression) => sqlOf(expression)));
  const removed = isCollapsing
    ? `rows that cancel others too; weigh by the sign, as in sum(${sign}) and sum(x * ${sign})`
    : 'every version of a row, though merges later keep only one';
  // With `dedupe`, the stream drops repeats before the view sees them; real updates still count twice.
  const isGuarded = !isCollapsing && source === graph.root && stream?.dedupe !== undefined;
  const hint = isCollapsing || isGuarded ? '' : " If they are only repeats, the stream's `dedupe` drops them first.";
  const message = `${source.name} is a ${source.engine}, and ${what} takes in ${removed}.${hint}`;
  return [{ ...finding, severity: isGuarded ? 'warning' : 'error', message, ...computeOnRead(hop, { isFinal: true }) }];
}
