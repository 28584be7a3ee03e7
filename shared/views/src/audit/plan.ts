import { columnsBehind, quoteName, type Table } from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import { combinesAcrossBlocks, familyOf, isSummable, type Measure, measureOf, stateFunctionOf } from './measures.ts';
import {
  columnsIn,
  engineColumnsOf,
  expiringColumnsOf,
  isHashable,
  isStored,
  isTime,
  keyColumnsOf,
  keysOf,
  mergingOf,
  rowHash,
  timeColumnAmong,
} from './tables.ts';
import type { Feeder } from './view-traits.ts';

/** How a target is compared with what its views make of their sources' stored rows. */
export interface Plan {
  readonly target: Table;
  /** Those that the keys and measures read. */
  readonly columns: readonly ColumnSpec[];
  /** Columns that a view fills, but whose values cannot be compared. */
  readonly skipped: readonly string[];
  readonly keys: readonly string[];
  readonly measures: readonly Measure[];
  readonly time?: { readonly sql: string; readonly column: ColumnSpec };
  /** True, over a key's rows, if merges cannot make the key vanish. */
  readonly lasts: string;
}

type Method = Omit<Plan, 'target' | 'skipped'>;

/** `avoided` are columns that cannot be computed. */
export function planOf(target: Table, feeders: readonly Feeder[], avoided: readonly string[] = []): Plan {
  const filled = target.columns.filter(
    (column) => isStored(column) && feeders.some(({ outputs }) => outputs.has(column.name)),
  );
  const unfit = [...avoided, ...expiringColumnsOf(target)];
  const usable = filled.filter(({ name }) => !unfit.includes(name));
  // A value that is the same whichever block its row came in.
  const plain = usable.filter((column) =>
    feeders.every(({ outputs }) => {
      const output = outputs.get(column.name);
      const isPlain = output
        ? output.isRepeatable && !output.isAggregated && !output.readsMerged
        : !column.defaultExpression;
      return isPlain && isHashable(column);
    }),
  );
  const method = methodOf(target, feeders, usable, plain);
  return {
    ...method,
    target,
    skipped: filled.flatMap((column) => (method.columns.includes(column) ? [] : column.name)),
  };
}

function methodOf(target: Table, feeders: readonly Feeder[], usable: ColumnSpec[], plain: ColumnSpec[]): Method {
  const merging = mergingOf(target);
  const isRowForRow = feeders.every(
    ({ isAggregating, source }) => !isAggregating && !['sums', 'aggregates'].includes(mergingOf(source)),
  );
  const combined = (combinerOf: (column: ColumnSpec) => string | undefined): Measure[] =>
    usable.flatMap((column) => {
      const combiner = combinerOf(column);
      const isExact = combiner && feeders.every((feeder) => combinesAcrossBlocks(feeder, column, combiner));
      return (isExact && measureOf(column, combiner)) || [];
    });
  const withMeasures = (keyed: Omit<Method, 'measures' | 'lasts'>, measures: Measure[], lasts = '1'): Method => {
    const measured = usable.filter((column) => measures.some(({ sql }) => columnsIn(target, sql).includes(column)));
    return { ...keyed, columns: [...new Set([...keyed.columns, ...measured])], measures, lasts };
  };

  if (merging === 'keeps') {
    const column = timeColumnAmong(target, plain);
    const time = column && { sql: quoteName(column.name), column };
    if (isRowForRow) {
      return withMeasures({ columns: plain, keys: [], time }, [
        { name: 'rows', sql: 'count()', kind: 'tally' },
        { name: 'checksum', sql: `sum(${rowHash(plain)})`, kind: 'sum' },
      ]);
    }
    // The table keeps each block's groups apart, so the views' own functions say how to combine them.
    const measures = combined((column) => {
      const aggregate = feeders.map(({ outputs }) => outputs.get(column.name)?.aggregate).find(Boolean);
      return (
        stateFunctionOf(column) ??
        (aggregate &&
          familyOf(aggregate.name)
            .replace(/^count$/, 'sum')
            .match(/^(sum|min|max)$/)?.[0])
      );
    });
    return withMeasures({ columns: plain, keys: plain.map(({ name }) => quoteName(name)), time }, measures);
  }

  const keyed = bySortingKey(target, plain);
  const given = engineColumnsOf(target);
  const [first, second] = given.map((name) =>
    plain.some((column) => column.name === name) ? quoteName(name) : undefined,
  );
  if (merging === 'replaces') {
    const measures: Measure[] = [{ name: 'row', sql: `arraySort(groupUniqArray(${rowHash(plain)}))`, kind: 'choice' }];
    if (first) measures.push({ name: 'version', sql: `max(${first})`, kind: 'value' });
    return withMeasures(keyed, measures, second ? `max(${second}) = 0` : given[1] ? '0' : '1');
  }
  if (merging === 'collapses') {
    return withMeasures(
      keyed,
      first && isRowForRow ? [{ name: 'keys', sql: `sum(${first}) > 0`, kind: 'tally' }] : [],
      '0',
    );
  }
  if (merging === 'thins') return withMeasures(keyed, []);

  const inKeys = columnsBehind(target, `${target.sortingKey} ${target.partitionKey}`);
  const isSummed = (column: ColumnSpec): boolean =>
    merging === 'sums' &&
    isSummable(column) &&
    (given.length > 0 ? given.includes(column.name) : !inKeys.includes(column));
  const measures = combined((column) => (isSummed(column) ? 'sum' : stateFunctionOf(column)));
  // A Summing table drops a row whose sums are all zero.
  return withMeasures(keyed, measures, target.columns.some(isSummed) ? '0' : '1');
}

/** A part of the key that cannot be computed is left out, which only makes the groups larger. */
function bySortingKey(target: Table, plain: readonly ColumnSpec[]): Omit<Method, 'measures' | 'lasts'> {
  const keys = keysOf(target).filter((key) => columnsIn(target, key).every((column) => plain.includes(column)));
  const columns = columnsIn(target, keys.join(' '));
  const bare = keyColumnsOf(target);
  const column = timeColumnAmong(
    target,
    columns.filter(({ name }) => bare.includes(name)),
  );
  if (column) return { columns, keys, time: { sql: quoteName(column.name), column } };
  const sql = keys.find(
    (key) => /^to(Date|Monday|StartOf\w+)\([^(),]+\)$/.test(key) && columnsIn(target, key).some(isTime),
  );
  const [rounded] = columnsIn(target, sql ?? '');
  return { columns, keys, time: sql && rounded ? { sql, column: rounded } : undefined };
}
