import { aggregatesOf, type Call, type Expression, isAggregate, originsOf } from '../syntax/index.ts';

/**
 * How the results of two blocks combine into the result of both. `pick` chooses a row by another column, and `lossy`
 * results, such as averages, cannot be combined at all.
 */
export type Measure = 'sum' | 'min' | 'max' | 'any' | 'pick' | 'lossy' | 'unknown';

const MEASURES: readonly (readonly [RegExp, Measure])[] = [
  [/^(count|sum)(Kahan|WithOverflow|Array|Map\w*)?$/, 'sum'],
  [/^min$/, 'min'],
  [/^max$/, 'max'],
  [/^(any|anyLast|anyHeavy|first_value|last_value)(_respect_nulls)?$/, 'any'],
  [/^arg(Min|Max)$/, 'pick'],
  [/^(uniq|avg|quantile|median|stddev|var|covar|corr|skew|kurt|topK|entropy|groupBitmap$)|Distinct/, 'lossy'],
];

const KEEPS_MEASURE =
  /^(_?CAST|accurateCast\w*|to[A-Z]\w*|ifNull|coalesce|assumeNotNull|materialize|round|tupleElement)$/;

/** Without the combinators that change neither what is computed nor how it combines. */
export function baseNameOf({ name }: Call): string {
  return name.replace(/(SimpleState|State|Merge|If|OrNull|OrDefault)+$/, '');
}

export function isMeasure(expression: Expression): boolean {
  return aggregatesOf(expression).length > 0;
}

export function measureOf(given: Expression): Measure {
  const [expression = given] = originsOf(given);
  if (expression.kind !== 'call') return 'unknown';
  if (isAggregate(expression)) {
    return MEASURES.find(([pattern]) => pattern.test(baseNameOf(expression)))?.[1] ?? 'unknown';
  }
  const { name, arguments: operands } = expression;
  const inner = operands.filter(isMeasure).map(measureOf);
  const [first = 'unknown'] = inner;
  if (inner.includes('lossy') || (name === 'divide' && operands[1] && isMeasure(operands[1]))) return 'lossy';
  if (inner.every((measure) => measure === 'any')) return 'any';
  if (inner.length === 1 && (KEEPS_MEASURE.test(name) || name === 'multiply' || name === 'divide')) return first;
  const isLinear = ['plus', 'minus', 'negate'].includes(name) && inner.length === operands.length;
  return isLinear && inner.every((measure) => measure === 'sum') ? 'sum' : 'unknown';
}
