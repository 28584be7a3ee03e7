import {
  type ClickHouse,
  isName,
  isSyntax,
  namesIn,
  quoteName,
  quoteTable,
  splitList,
  storedColumns,
  type Table,
  tokenize,
} from '@viewgate/clickhouse';
import { UsageError } from '@viewgate/core';
import { outsideBrackets } from './statements.ts';

/** Why running the SELECT over the table would not give what the view made of its inserts; undefined if it would. */
export function lostHistory(source: Table, select: string): string | undefined {
  if (source.engine === 'Null') return 'it is a Null table, which keeps no rows';
  if (expiresData(source)) return 'it has a TTL';
  if (source.engine === 'MergeTree') return undefined;
  if (/^(Summing|Aggregating)/.test(source.engine) && onlyRollsUp(source, select)) return undefined;
  return `its engine, ${source.engine}, collapses rows`;
}

function expiresData({ createQuery, engineFull }: Table): boolean {
  const columns = tokenize(createQuery.slice(0, createQuery.lastIndexOf(engineFull)));
  if (columns.some((token) => isSyntax(token, 'TTL'))) return true;
  const tokens = tokenize(engineFull);
  const start = tokens.findIndex((token) => isSyntax(token, 'TTL'));
  const end = tokens.findIndex((token) => isSyntax(token, 'SETTINGS'));
  const rules = start < 0 ? [] : splitList(tokens.slice(start, end < 0 ? undefined : end));
  return rules.some((rule) => !outsideBrackets(rule).some((token) => isSyntax(token, 'DISK', 'VOLUME', 'RECOMPRESS')));
}

/** Aggregates whose result depends on how many rows there are. */
const COUNTS_ROWS =
  /^(count(?!Distinct|Equal|Matches|Substrings|Digits)|sum|avg|groupArray|groupConcat|quantile|median|topK|var[PS]|stddev|corr|covar|histogram|entropy|anyHeavy)/i;

/** Whether the SELECT goes on combining each merged column as the engine does, so that merges make no difference. */
function onlyRollsUp(source: Table, select: string): boolean {
  const keys = namesIn(`${source.sortingKey} ${source.partitionKey}`);
  // Summing may be told which columns to add up, and keeps any one value of the others.
  const listed = /^SummingMergeTree\((.*?)\) /.exec(source.engineFull)?.[1];
  const isSummed = (name: string): boolean => /^Summing/.test(source.engine) && (!listed || namesIn(listed).has(name));
  const combiners = new Map(
    source.columns
      .filter(({ name }) => !keys.has(name))
      .map(({ name, type }): [string, RegExp | undefined] => {
        const [, simple, func] = /^(Simple)?AggregateFunction\((?:\d+, )?(\w+)/.exec(type) ?? [];
        if (func && !simple) return [name, /Merge(State)?$/];
        const combiner = func ?? (isSummed(name) ? 'sum' : undefined);
        return [name, combiner ? new RegExp(`^${combiner}(State|SimpleState)?$`, 'i') : undefined];
      }),
  );
  // A column's qualifier makes no difference.
  const tokens = tokenize(select).filter((token, at, all) => !isSyntax(token, '.') && !isSyntax(all[at + 1], '.'));
  const isCombined = (at: number): boolean => {
    if (!isSyntax(tokens[at - 1], '(') || !isSyntax(tokens[at + 1], ')')) return false;
    // A function with parameters has them in brackets of their own.
    const name = isSyntax(tokens[at - 2], ')')
      ? tokens.slice(0, at - 1).findLastIndex((token) => isSyntax(token, '('))
      : at - 1;
    return combiners.get(tokens[at]?.text ?? '')?.test(tokens[name - 1]?.text ?? '') ?? false;
  };
  return tokens.every((token, at) => {
    if (isSyntax(token, '*')) return !isSyntax(tokens[at - 1], 'SELECT', ',');
    if (!isName(token)) return true;
    if (isSyntax(tokens[at + 1], '('))
      return !COUNTS_ROWS.test(token.text) || /Merge/.test(token.text) || isCombined(at + 2);
    return !combiners.has(token.text) || isSyntax(tokens[at - 1], 'AS', 'FROM') || isCombined(at);
  });
}

function timeColumnsOf(table: Table): string[] {
  return storedColumns(table).flatMap(({ name, type }) =>
    /^(\w+\()*Date/.test(type) && !/^(Array|Map|Tuple)/.test(type) ? name : [],
  );
}

function likelyTimeColumnOf(table: Table, chosen: readonly string[] = []): string | undefined {
  const times = timeColumnsOf(table);
  const keys = namesIn(`${table.sortingKey} ${table.partitionKey}`);
  const choices = [times.filter((name) => chosen.includes(name)), times.filter((name) => keys.has(name)), times];
  return choices.find(({ length }) => length === 1)?.[0];
}

/** The column by which a range divides a table's rows. */
export function timeColumnOf(table: Table, chosen: readonly string[] = []): string {
  const column = likelyTimeColumnOf(table, chosen);
  if (column !== undefined) return column;
  const times = timeColumnsOf(table);
  throw new UsageError(
    times.length === 0
      ? `--since takes a time only if every table has a date or time column, and ${table.name} has none. Use --since now.`
      : `Say with --time-column which column of ${table.name} --since is about: ${times.join(' or ')}.`,
  );
}

/**
 * Dropped partitions and DELETEs leave no mark on a definition. They show where the old target has a whole period that
 * lies before the source's first row, and that the new one lacks. Gives the first times of the two, in seconds.
 */
export async function shortenedHistory(
  clickhouse: ClickHouse,
  tables: Readonly<Record<'source' | 'old' | 'build', Table>>,
): Promise<{ source: number; old: number } | undefined> {
  const [source, old, build] = [tables.source, tables.old, tables.build].map((table) => {
    const column = likelyTimeColumnOf(table);
    const seconds = column && `toInt64(toDateTime64(${quoteName(column)}, 0))`;
    return seconds && `(SELECT ${seconds} AS _vg_time FROM ${quoteTable(table)} WHERE _vg_time > 0)`;
  });
  if (!source || !old || !build) return undefined;
  const [found] = await clickhouse.rows<{ source: number; old: number }>(
    `SELECT (SELECT min(_vg_time) FROM ${source}) AS source, min(_vg_time) AS old FROM ${old} WHERE _vg_time <= source
     HAVING old < max(_vg_time) AND old < (SELECT min(_vg_time) FROM ${build})`,
  );
  return found;
}
