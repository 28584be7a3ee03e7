import { type ClickHouse, quoteName, quoteTable, storedColumns, type Table } from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';

/** An old target and its new one, both as of the cut and as if fully merged. */
export interface Comparison {
  readonly table: string;
  readonly oldRows: number;
  readonly newRows: number;
  /** They have the same rows, in the columns that they share. */
  readonly isEqual: boolean;
  /** The shared columns whose values differ, with the totals of those that hold numbers. */
  readonly differences: readonly { readonly column: string; readonly oldTotal?: number; readonly newTotal?: number }[];
  readonly added: readonly string[];
  readonly removed: readonly string[];
}

interface Digest {
  readonly rows: number;
  readonly whole: string;
  readonly hashes: readonly string[];
  readonly totals: readonly (number | null)[];
}

const PLAIN_TYPE = /^(U?Int(8|16|32|64)|Float(32|64)|String|LowCardinality\(String\)|Date|DateTime(64)?(\(.*\))?)$/;
const NUMBER_TYPE = /^(Nullable\(|SimpleAggregateFunction\(\w+, )*(U?Int|Float|Decimal)/;

export async function compare(clickhouse: ClickHouse, name: string, old: Table, fresh: Table): Promise<Comparison> {
  const [before, after] = [storedColumns(old), storedColumns(fresh)];
  const only = (some: ColumnSpec[], others: ColumnSpec[]): string[] =>
    some.map((column) => column.name).filter((column) => !others.some((other) => other.name === column));
  const [added, removed] = [only(after, before), only(before, after)];
  const shared = after.filter((column) => !added.includes(column.name));
  // Text makes values of different types comparable, and is several times slower.
  const asText = shared.map(
    ({ name, type }) => !PLAIN_TYPE.test(type) || before.find((column) => column.name === name)?.type !== type,
  );
  const names = shared.map((column) => column.name);
  const [a, b] = await Promise.all([digest(clickhouse, old, names, asText), digest(clickhouse, fresh, names, asText)]);
  const differences = names.flatMap((column, index) =>
    a.hashes[index] === b.hashes[index]
      ? []
      : { column, oldTotal: a.totals[index] ?? undefined, newTotal: b.totals[index] ?? undefined },
  );
  return {
    table: name,
    oldRows: a.rows,
    newRows: b.rows,
    isEqual: a.rows === b.rows && a.whole === b.whole,
    differences,
    added,
    removed,
  };
}

/** Sums of hashes take no memory, and do not depend on the order of rows. */
async function digest(
  clickhouse: ClickHouse,
  table: Table,
  names: readonly string[],
  asText: readonly boolean[],
): Promise<Digest> {
  const isState = (name: string): boolean =>
    table.columns.some((column) => column.name === name && column.type.startsWith('AggregateFunction'));
  const values = names.map((name) => (isState(name) ? `finalizeAggregation(${quoteName(name)})` : quoteName(name)));
  const from = `${quoteTable(table)}${table.engine === 'MergeTree' ? '' : ' FINAL'}`;
  const types = await clickhouse.rows<{ type: string }>(`DESCRIBE (SELECT ${[...values, 1].join(', ')} FROM ${from})`);
  const hashes = values.map((value, index) => `cityHash64(${asText[index] ? `toString(tuple(${value}))` : value})`);
  const totals = values.map((value, index) =>
    NUMBER_TYPE.test(types[index]?.type ?? '') ? `sum(toFloat64(${value}))` : 'NULL',
  );
  const [found] = await clickhouse.rows<Record<`_${keyof Digest}`, never>>(
    `SELECT count() AS _rows, toString(sum(cityHash64(${[...hashes, 0].join(', ')}))) AS _whole,
            [${hashes.map((hash) => `toString(sum(${hash}))`).join(', ')}] AS _hashes, [${totals.join(', ')}] AS _totals
     FROM ${from}`,
  );
  const { _rows, _whole, _hashes, _totals } = found!;
  return { rows: _rows, whole: _whole, hashes: _hashes, totals: _totals };
}
