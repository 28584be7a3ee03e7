import { quoteName } from '@viewgate/clickhouse';
import type { ColumnSpec } from '@viewgate/core';
import { mergingOf } from './tables.ts';
import type { Feeder } from './view-traits.ts';

/** One figure that both sides of a hop must agree on, for each key. */
export interface Measure {
  readonly name: string;
  /** An aggregate over the target's columns. */
  readonly sql: string;
  /**
   * A `tally` is a sum that only grows, so it tells missing from surplus. A `sum` is zero for an absent key. Of a
   * `choice`, the target may keep any part.
   */
  readonly kind: 'tally' | 'sum' | 'value' | 'choice';
  /** Relative; absent for an exact figure. */
  readonly tolerance?: number;
}

/** Their result does not depend on the order of rows, or on how states were merged. */
const ORDERLESS =
  /^(count|sum|min|max|avg|uniqExact|groupBit(And|Or|Xor)|groupBitmap|(sum|min|max)Map(pedArrays)?|quantiles?Exact)$/;
const SKETCH = /^uniq(Combined(64)?|HLL12|Theta)?$/;
const SKETCH_TOLERANCE = 0.05;

/** `sumIfState` and `sumWithOverflow` are both `sum`. */
export function familyOf(name: string): string {
  return name.replace(/(If|Merge|SimpleState|State|WithOverflow)+$/, '');
}

/** The function by which merges combine a column of a state type. */
export function stateFunctionOf({ type }: ColumnSpec): string | undefined {
  return /^(?:Simple)?AggregateFunction\((?:\d+, )?(\w+)/.exec(type)?.[1];
}

export function isSummable({ type }: ColumnSpec): boolean {
  return /^(U?Int|Float|Decimal)/.test(type);
}

/** Undefined where equal rows need not give an equal result: any, argMax, groupArray, quantile, topK and the like. */
export function measureOf(column: ColumnSpec, combiner: string): Measure | undefined {
  const { name, type } = column;
  const family = familyOf(combiner);
  const isState = type.startsWith('AggregateFunction');
  const isSum = family === 'sum' || family === 'count';
  const isRounded = family === 'avg' || (family.startsWith('sum') && /Float/.test(type));
  if (!(ORDERLESS.test(family) || SKETCH.test(family)) || (isRounded && /Array|Map|Tuple/.test(type))) return undefined;

  const parameters = /^AggregateFunction\((?:\d+, )?\w+(\([^()]*\))?/.exec(type)?.[1] ?? '';
  const call = `${isState ? `${combiner}Merge${parameters}` : isSum ? 'sumWithOverflow' : combiner}(${quoteName(name)})`;
  if (SKETCH.test(family)) return { name, sql: call, kind: 'value', tolerance: SKETCH_TOLERANCE };
  const tolerance = isRounded ? (/Float32/.test(type) ? 1e-3 : 1e-7) : undefined;
  if (!isSum) return { name, sql: call, kind: 'value', tolerance };
  const isTally = family === 'count' || /UInt(32|64)/.test(type);
  return { name, sql: `ifNull(${call}, 0)`, kind: isTally ? 'tally' : 'sum', tolerance };
}

/** Whether combining the view's outputs of many blocks gives its output for all their rows at once. */
export function combinesAcrossBlocks(feeder: Feeder, column: ColumnSpec, combiner: string): boolean {
  const output = feeder.outputs.get(column.name);
  if (!output) return column.defaultExpression === '';
  const { aggregate, isAggregated, isRepeatable, readsMerged, expression } = output;
  const family = familyOf(combiner);
  const countsRows = /^(sum|count|avg|quantile|groupBitXor)/.test(family);
  if (!isRepeatable || (isAggregated && !aggregate)) return false;

  // Over a source that has merged its rows, only more of the same merging is exact.
  if (['sums', 'aggregates'].includes(mergingOf(feeder.source)) && (readsMerged || countsRows)) {
    const [operand, more] = aggregate?.arguments ?? [expression];
    const read = feeder.source.columns.find(({ name }) => operand?.kind === 'column' && operand.name === name);
    if (!read || more || !readsMerged) return false;
    const merger = stateFunctionOf(read) ?? (mergingOf(feeder.source) === 'sums' ? 'sum' : 'any');
    if (familyOf(merger) !== familyOf(aggregate?.name ?? combiner)) return false;
  }
  if (!aggregate) return !feeder.isAggregating || !countsRows;
  if (aggregate.type.startsWith('AggregateFunction')) return true;
  const isCutEachBlock = /Float/.test(aggregate.type) && !/Float/.test(column.type);
  return !isCutEachBlock && familyOf(aggregate.name).replace(/^count$/, 'sum') === family;
}
