import { expect, test } from 'vitest';
import { findStep, isClearlyBelow } from '../src/audit/trend.ts';

const slices = (rows, shares) => shares.map((share, start) => ({ start, rows, passed: Math.round(rows * share) }));
const times = (count, share) => Array.from({ length: count }, () => share);

test.for([
  ['a fall of 15% in the newest slice', 1000, [...times(12, 1), 0.85], 12],
  ['the same fall in a filter that passes half', 10_000, [...times(8, 0.5), ...times(4, 0.425)], 8],
  ['a selective filter that stops passing', 10_000, [...times(9, 0.01), ...times(3, 0)], 9],
  ['a filter that stops filtering', 1000, [...times(9, 0.2), ...times(3, 1)], 9],
  ['a small sample', 4, [...times(11, 1), 0.75], undefined],
  ['a selective filter that halves', 100_000, [...times(9, 0.02), ...times(3, 0.01)], undefined],
  ['a dip that is over', 1000, [1, 1, 1, 1, 1, 1, 0.5, 0.5, 0.5, 1, 1, 1], undefined],
  ['a fall that has nearly left the window', 1000, [1, ...times(11, 0.85)], undefined],
] as const)('%s', ([, rows, shares, start]) => {
  expect(findStep(slices(rows, shares))?.start).toBe(start);
});

test('a daily swing is no step, at whatever hour the window ends', () => {
  for (let hour = 0; hour < 24; hour++) {
    const shares = times(12, 0).map((_, at) => 0.5 + 0.2 * Math.sin(((hour + 2 * at) / 12) * Math.PI));
    expect(findStep(slices(100_000, shares)), `hour ${hour}`).toBeUndefined();
  }
});

test('a few rows below min_pass may be chance, and many are not', () => {
  expect([40, 4000].map((rows) => isClearlyBelow(slices(rows, [0.4]), 0.5))).toEqual([false, true]);
});
