import {
  type ClickHouse,
  columnsBehind,
  isName,
  isSyntax,
  namesIn,
  quoteName,
  quoteString,
  splitList,
  type Table,
  type Token,
  tokenize,
} from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import { nowInSeconds, type Window } from './hop.ts';

/** What merges do to rows with an equal key. */
export type Merging = 'keeps' | 'sums' | 'aggregates' | 'replaces' | 'collapses' | 'thins' | 'discards';

const MERGINGS: readonly (readonly [RegExp, Merging])[] = [
  [/^Null$/, 'discards'],
  [/Summing/, 'sums'],
  [/Aggregating/, 'aggregates'],
  [/Replacing/, 'replaces'],
  [/Collapsing/, 'collapses'],
  [/Coalescing|Graphite|^(Join|Set|EmbeddedRocksDB|KeeperMap)$/, 'thins'],
];

/** A row that would expire within this time may do so during the audit. */
const EXPIRY_MARGIN_SECONDS = 120;

export function mergingOf({ engine }: Table): Merging {
  return MERGINGS.find(([pattern]) => pattern.test(engine))?.[1] ?? 'keeps';
}

function textOf(sql: string, tokens: readonly Token[]): string {
  return sql.slice(tokens[0]?.start, tokens.at(-1)?.end ?? 0);
}

function upTo(tokens: readonly Token[], ...words: string[]): Token[] {
  const end = tokens.findIndex((token) => isSyntax(token, ...words));
  return tokens.slice(0, end < 0 ? undefined : end);
}

export function keysOf({ sortingKey }: Table): string[] {
  return splitList(tokenize(sortingKey)).map((tokens) => textOf(sortingKey, tokens));
}

/** The columns that stand alone in the sorting key, and so keep their values through every merge. */
export function keyColumnsOf(table: Table): string[] {
  return splitList(tokenize(table.sortingKey)).flatMap(([token, more]) => (isName(token) && !more ? token.text : []));
}

export function columnsIn(table: Table, expression: string): ColumnSpec[] {
  const names = namesIn(expression);
  return table.columns.filter(({ name }) => names.has(name));
}

/** The columns given to the engine: a version, a sign, or those to sum. */
export function engineColumnsOf({ engineFull }: Table): string[] {
  const [, bracket, ...rest] = tokenize(engineFull);
  return isSyntax(bracket, '(') ? upTo(rest, ')').flatMap((token) => (isName(token) ? token.text : [])) : [];
}

export function isTime({ type }: ColumnSpec): boolean {
  return type.startsWith('Date');
}

/** Prefers the column by which the table expires, is partitioned or is sorted, and then a time to a date. */
export function timeColumnAmong(table: Table, columns: readonly ColumnSpec[]): ColumnSpec | undefined {
  const keyed = [expiriesOf(table).join(' '), table.partitionKey, table.sortingKey].map((sql) =>
    columnsBehind(table, sql),
  );
  const times = [...keyed, table.columns].map((list) =>
    list.filter((column) => isTime(column) && columns.includes(column)),
  );
  const best = times.find((list) => list.length > 0);
  return best?.find(({ type }) => type.startsWith('DateTime')) ?? best?.[0];
}

export function secondsOf(time: string): string {
  return `toInt64(toDateTime64(${time}, 0))`;
}

export function within(time: string | undefined, { since, until }: Window): string {
  if (time === undefined) return '1';
  return `${time} >= toDateTime(${Math.max(0, since)})${until === undefined ? '' : ` AND ${time} < toDateTime(${until})`}`;
}

export function timeConstant(seconds: number | string, type: string): string {
  return `CAST(toDateTime(${seconds}) AS ${type})`;
}

/** When each TTL rule that deletes or folds rows comes due. */
export function expiriesOf({ engineFull }: Table): string[] {
  const tokens = upTo(tokenize(engineFull), 'SETTINGS');
  const start = tokens.findIndex((token) => isSyntax(token, 'TTL'));
  const rules = start < 0 ? [] : splitList(tokens.slice(start + 1));
  // The commas of a GROUP BY rule part its keys, not rules.
  const grouping = rules.findIndex((rule) => rule.some((token) => isSyntax(token, 'GROUP')));
  return rules
    .slice(0, grouping < 0 ? undefined : grouping + 1)
    .filter((rule) => !rule.some((token) => isSyntax(token, 'TO', 'RECOMPRESS')))
    .map((rule) => textOf(engineFull, upTo(rule, 'DELETE', 'WHERE', 'GROUP')));
}

/** The columns that a TTL of their own resets. */
export function expiringColumnsOf({ createQuery, engineFull }: Table): string[] {
  const tokens = tokenize(createQuery.replace(engineFull, ''));
  const definitions = splitList(tokens.slice(tokens.findIndex((token) => isSyntax(token, '(')) + 1));
  return definitions.flatMap(([name, ...rest]) =>
    name && rest.some((token) => isSyntax(token, 'TTL')) ? name.text : [],
  );
}

/** True for a row that no TTL will touch before the audit ends. */
export function isAliveSql(table: Table): string {
  return ['1', ...expiriesOf(table).map((expiry) => `(${expiry}) > now() + ${EXPIRY_MARGIN_SECONDS}`)].join(' AND ');
}

/** The time from which, by this column, no row has expired. Undefined if the TTL does not go by that column alone. */
export async function aliveSince(
  clickhouse: ClickHouse,
  table: Table,
  column: ColumnSpec | undefined,
  since: number,
): Promise<number | undefined> {
  const expiries = expiriesOf(table);
  if (expiries.length === 0) return since;
  if (!column || columnsIn(table, expiries.join(' ')).some((other) => other !== column)) return undefined;
  const steps = 10_000;
  const step = Math.max(1, Math.ceil((nowInSeconds() - since) / steps));
  const [first] = await clickhouse.rows<{ _vg_first: number | null }>(
    `SELECT minOrNull(_vg_at) AS _vg_first
     FROM (SELECT ${since} + number * ${step} AS _vg_at, ${timeConstant('_vg_at', column.type)} AS ${quoteName(column.name)}
           FROM numbers(${steps + 1}))
     WHERE ${isAliveSql(table)}`,
  );
  return first?._vg_first ?? undefined;
}

/** States, and types that vary by row, have no one spelling for equal values. */
export function isHashable({ type }: ColumnSpec): boolean {
  return !/(?<!Simple)AggregateFunction|JSON|Dynamic|Variant/.test(type);
}

export function rowHash(columns: readonly ColumnSpec[]): string {
  const isPlain = (type: string): boolean =>
    /^(LowCardinality\()?(String|U?Int(8|16|32|64)|Float|Date|Enum)/.test(type);
  const values = columns.map(({ name, type }) =>
    isPlain(type) ? quoteName(name) : `toString(tuple(${quoteName(name)}))`,
  );
  return `cityHash64(${['0', ...values].join(', ')})`;
}

/** Functions of the clock or of chance. */
export const FLEETING_FUNCTION =
  /^(now|now64|nowInBlock\w*|today|yesterday|current_?\w+|UTC_?timestamp|rand\w*|generate\w+|fuzzBits|\w*Shuffle|arrayRandomSample|\w*query_?ID)$/i;
const LOOK_UP_FUNCTION = /^(dict[GHI]\w+|joinGet\w*|hostName|FQDN|uptime|version|getSetting|getMacro)$/i;

/** Whether a function may answer otherwise when the audit asks than it did for the insert. */
export function isChangeable(name: string): boolean {
  return FLEETING_FUNCTION.test(name) || LOOK_UP_FUNCTION.test(name);
}

export function hasChangeableDefault(table: Table, column: ColumnSpec): boolean {
  const defaults = columnsBehind(table, quoteName(column.name)).map(({ defaultExpression }) => defaultExpression);
  const tokens = tokenize(defaults.join(' '));
  return tokens.some((token, at) => isChangeable(token.text) && isSyntax(tokens[at + 1], '('));
}

/** The stored columns whose values follow from the message alone, and stay as they were written. */
export function repeatableColumnsOf(table: Table): ColumnSpec[] {
  const expiring = expiringColumnsOf(table);
  return table.columns.filter(
    (column) =>
      isStored(column) && isHashable(column) && !hasChangeableDefault(table, column) && !expiring.includes(column.name),
  );
}

export function isStored({ defaultKind }: ColumnSpec): boolean {
  return defaultKind !== 'ALIAS' && defaultKind !== 'EPHEMERAL';
}

export function defaultValueSql({ type }: ColumnSpec): string {
  return `defaultValueOfTypeName(${quoteString(type)})`;
}
