import { type Call, type Expression, isAggregate, originsOf } from '../syntax/index.ts';
import { baseNameOf } from './measures.ts';
import { bareType } from './types.ts';

/** The least and the greatest whole number that something can be. */
export type Range = readonly [bigint, bigint];

export function rangeOfType(type: string): Range | undefined {
  const [, unsigned, bits] = /^(U?)Int(\d+)$/.exec(bareType(type).replace('Bool', 'UInt1')) ?? [];
  if (bits === undefined) return undefined;
  const count = 1n << BigInt(bits);
  return unsigned ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}

export function fits([low, high]: Range, [least, greatest]: Range): boolean {
  return low >= least && high <= greatest;
}

/** No block has more rows, and no value more bytes. */
const COUNT: Range = [0n, 2n ** 31n - 1n];

const KNOWN: readonly (readonly [RegExp, Range])[] = [
  [/^(count\w*|uniq\w*|length\w*|position\w*|indexOf)$/, COUNT],
  [/^(toMonth|toQuarter|toDayOf(Week|Month)|toHour|toMinute|toSecond|toWeek|toISOWeek)$/, [0n, 60n]],
  [/^(toYear|toISOYear|toDayOfYear)$/, [0n, 9999n]],
  [/^(toYYYYMM|toYYYYMMDD)$/, [0n, 99_991_231n]],
  [
    /^(equals|notEquals|less|greater|(less|greater)OrEquals|and|or|not|in|notIn|like|has|empty|notEmpty|is(Not)?Null)$/,
    [0n, 1n],
  ],
];

/** The result is one of the arguments, or for `argMax` the first. */
export const CHOOSES = /^(min|max|any|anyLast|argMin|argMax|assumeNotNull|toNullable|toLowCardinality|materialize)$/;

/** Narrower than the type where the functions allow, since arithmetic widens types far beyond the values. */
export function rangeOf(given: Expression, known = new Map<Expression, Range | undefined>()): Range | undefined {
  const ofType = rangeOfType(given.type);
  if (!ofType || known.has(given)) return known.get(given);
  const ranges = originsOf(given).map((origin): Range | undefined => {
    if (origin.kind === 'constant' && /^-?\d+$/.test(origin.sql)) return [BigInt(origin.sql), BigInt(origin.sql)];
    return origin.kind === 'call'
      ? rangeOfCall(
          origin,
          origin.arguments.map((operand) => rangeOf(operand, known)),
        )
      : undefined;
  });
  const range = span(ranges);
  known.set(given, range && fits(range, ofType) ? range : ofType);
  return known.get(given);
}

function rangeOfCall(call: Call, operands: readonly (Range | undefined)[]): Range | undefined {
  const name = isAggregate(call) ? baseNameOf(call) : call.name;
  const [a, b] = operands;
  const listed = KNOWN.find(([pattern]) => pattern.test(name))?.[1];
  if (listed) return listed;
  if (CHOOSES.test(name) || /^(_?CAST|accurateCast|toU?Int\d+)$/.test(name)) return a;
  if (name === 'sum') return a && fits(a, [0n, 1n]) ? COUNT : undefined;
  if (name === 'if' || name === 'multiIf') {
    return span(operands.filter((_, at) => at % 2 === 1 || at === operands.length - 1));
  }
  if (['ifNull', 'coalesce', 'greatest'].includes(name)) return span(operands);
  if (!a || !b) return undefined;
  switch (name) {
    case 'least':
      return [lowest([a[0], b[0]]), lowest([a[1], b[1]])];
    case 'plus':
      return [a[0] + b[0], a[1] + b[1]];
    case 'minus':
      return [a[0] - b[1], a[1] - b[0]];
    case 'multiply':
      return between(a.flatMap((x) => b.map((y) => x * y)));
    case 'intDiv':
    case 'intDivOrZero':
      return b[0] < 0n ? undefined : between([0n, ...a.map((x) => x / (b[0] || 1n))]);
    case 'modulo':
      return b[0] < 0n ? undefined : [a[0] < 0n ? 1n - b[1] : 0n, b[1] - 1n];
    case 'bitAnd':
      return b[0] < 0n ? undefined : [0n, b[1]];
    default:
      return undefined;
  }
}

function span(ranges: readonly (Range | undefined)[]): Range | undefined {
  return ranges.length > 0 && ranges.every((range) => range !== undefined) ? between(ranges.flat()) : undefined;
}

function lowest(values: readonly bigint[]): bigint {
  return values.toSorted((a, b) => Number(a - b))[0] ?? 0n;
}

function between(values: readonly bigint[]): Range {
  return [lowest(values), -lowest(values.map((value) => -value))];
}
