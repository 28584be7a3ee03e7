import { isName, type Table, tokenize } from '@viewgate/clickhouse';
import type { Finding } from '@viewgate/core';
import { type Expression, partsOf, sqlOf } from '../../syntax/index.ts';
import { headOf, listItems } from '../../syntax/outline.ts';
import { engineColumnsOf, mergingOf } from '../engines.ts';
import { listed } from '../finding.ts';
import { isMeasure } from '../measures.ts';
import { swapTarget } from '../rewrite.ts';
import type { Feed, Hop } from '../subject.ts';
import { bareType, isNullable } from '../types.ts';

/** Different arguments give different results, or as good as always. */
const KEEPS_APART = /^(tuple|toString|toUnixTimestamp\w*|toUInt64|reverse|hex|halfMD5|MD5|SHA\d+|xxh3|\w*Hash\w*)?$/;

/** A number that names something, and is not meant to be added up. */
const IDENTIFIER = /(^u?|_)(id|ID)$|[a-z](Id|ID)$/;

/** From fine to coarse: each decides those after it. */
const PERIODS = [
  /^toStartOfSecond$/,
  /^toStartOfMinute$/,
  /^toStartOf(Five|Ten|Fifteen)Minutes$/,
  /^toStartOfHour$/,
  /^(toDate|toDate32|toStartOfDay|toYYYYMMDD)$/,
  /^(toStartOfMonth|toYYYYMM)$/,
  /^toStartOfQuarter$/,
  /^(toStartOfYear|toYear)$/,
];

const periodOf = (name: string): number => PERIODS.findIndex((pattern) => pattern.test(name));

/** `target-key`: merges fold together the rows of equal sort key, whatever the view grouped by. */
export function targetKeyRule(hop: Hop): Finding[] {
  const { view, feeds, source } = hop;
  const { target } = view;
  const isGrouped = feeds.some(({ expression }) => isMeasure(expression));
  const dimensions = feeds.filter(({ column, expression }) => column && !isMeasure(expression));
  const kept = dimensions.filter((feed) => keyItemsOf(target).some((item) => keeps(item, feed, target)));
  const looseColumnsOf = ({ expression }: Feed): Expression[] => {
    const isDecided = (part: Expression): boolean => kept.some((feed) => decides(feed.expression, part));
    const isLoose = (part: Expression): boolean =>
      part.kind === 'column' && part.table !== undefined && !isDecided(part);
    return partsOf([expression], isDecided).filter(isLoose);
  };

  const lost = dimensions.filter((feed) => {
    if (!feed.column || kept.includes(feed) || looseColumnsOf(feed).length === 0) return false;
    const { kind } = mergingOf(target, feed.column);
    if (kind === 'keeps-last') return isGrouped && !engineColumnsOf(target).includes(feed.name);
    return kind === 'keeps-any' || (kind === 'sums' && (isGrouped || IDENTIFIER.test(feed.name)));
  });
  if (lost.length === 0) return [];

  // A column looked up by a join most often depends on the key, and a Replacing table may be meant to keep the latest.
  const isSurelyLost = (feed: Feed): boolean =>
    looseColumnsOf(feed).some((part) => part.kind === 'column' && part.table?.name === source.name) &&
    (!target.engine.includes('Replacing') || engineColumnsOf(target).length === 0);
  const names = lost.map(({ name }) => name);
  const message = `${isGrouped ? 'It groups by' : 'It writes'} ${listed(names)}, which the sort key of ${target.name} (${target.sortingKey || 'none'}) does not keep. Merges fold rows that differ only there into one.`;
  const hasNullableKey = lost.some(({ column }) => isNullable(column?.type ?? ''));
  const fix = swapTarget(hop, view.select, { addToKey: names, hasNullableKey });
  const severity = isGrouped && lost.some(isSurelyLost) ? 'error' : 'warning';
  return [{ rule: 'target-key', severity, object: view.name, message, ...fix }];
}

/** Rows of different partitions are never merged, so the partition key keeps rows apart too. */
function keyItemsOf({ sortingKey, partitionKey }: Table): string[] {
  return [...listItems(sortingKey), ...listItems(partitionKey)];
}

function keeps(item: string, feed: Feed, table: Table): boolean {
  const [first, second] = tokenize(item);
  if (isName(first) && (!second || second.text === 'DESC')) {
    const computed = table.columns.find(({ name }) => name === first.text)?.defaultExpression;
    return first.text === feed.name || (Boolean(computed) && keeps(computed ?? '', feed, table));
  }
  const { name, items } = headOf(item.startsWith('(') ? `tuple${item}` : item);
  const { expression, column } = feed;
  const given = expression.kind === 'call' ? periodOf(expression.name) : -1;
  const period = Math.max(given, /^Date(32)?$/.test(bareType(column?.type ?? '')) ? periodOf('toDate') : -1);
  const losesNothing = KEEPS_APART.test(name) || (periodOf(name) >= 0 && periodOf(name) <= period);
  return losesNothing && items.some((inner) => keeps(inner, feed, table));
}

/** Whether rows that agree in `kept` agree in `part`. */
function decides(kept: Expression, part: Expression): boolean {
  if (sqlOf(kept) === sqlOf(part)) return true;
  if (kept.kind !== 'call' || part.kind !== 'call') return false;
  const [keptTime, partTime] = [kept, part].map((call) => call.arguments.map((operand) => sqlOf(operand)).join());
  return keptTime === partTime && periodOf(kept.name) >= 0 && periodOf(part.name) > periodOf(kept.name);
}
