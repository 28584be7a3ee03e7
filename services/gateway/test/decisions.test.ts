import { partitionKey } from '@viewgate/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assignPartitions } from '../src/assignor.ts';
import { chooseWait } from '../src/pace.ts';

const partitionsOf = (count) => Array.from({ length: count }, (_, partition) => ({ topic: 't', partition }));
const claimsOf = (count, before = new Map()) =>
  Array.from({ length: count }, (_, index) => ({
    memberId: `m${index}`,
    owned: (before.get(`m${index}`) ?? []).map(partitionKey),
    isExclusive: false,
  }));
const sizes = [fc.integer({ min: 1, max: 1000 }), fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 9 })];

describe('assignment', () => {
  test('is even, and moves only what evenness needs', () =>
    fc.assert(
      fc.property(...sizes, (count, first, second) => {
        const before = assignPartitions(claimsOf(first), partitionsOf(count), []);
        const after = assignPartitions(claimsOf(second, before), partitionsOf(count), []);
        const shares = [...after.values()].map(({ length }) => length);
        expect(new Set([...after.values()].flat().map(partitionKey)).size).toBe(count);
        expect(shares.reduce((sum, share) => sum + share)).toBe(count);
        expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
        for (const [member, share] of after) {
          const had = new Set((before.get(member) ?? []).map(partitionKey));
          expect(share.filter((partition) => had.has(partitionKey(partition))).length).toBe(
            Math.min(had.size, share.length),
          );
        }
      }),
      { seed: 1 },
    ));

  test('keeps the partitions of each open block with one member', () =>
    fc.assert(
      fc.property(fc.array(fc.nat(3), { minLength: 1, maxLength: 30 }), sizes[1], sizes[2], (blocks, first, second) => {
        const partitions = partitionsOf(blocks.length);
        const bundles = [1, 2, 3].map((block) => partitions.filter((_, index) => blocks[index] === block));
        const after = assignPartitions(
          claimsOf(second, assignPartitions(claimsOf(first), partitions, [])),
          partitions,
          bundles,
        );
        const ownerOf = ({ partition }) =>
          [...after].filter(([, share]) => share.some((one) => one.partition === partition)).map(([member]) => member);
        for (const partition of partitions) expect(ownerOf(partition)).toHaveLength(1);
        for (const bundle of bundles) expect(new Set(bundle.flatMap(ownerOf)).size).toBeLessThanOrEqual(1);
      }),
      { seed: 1 },
    ));

  test('gives everything to a member that asks for the stream to itself', () => {
    const claims = [...claimsOf(2), { memberId: 'command', owned: [], isExclusive: true }];
    expect([...assignPartitions(claims, partitionsOf(4), []).values()].map(({ length }) => length)).toEqual([0, 0, 4]);
  });
});

test.each([
  ['a table and three views', 4, 10, 1_000],
  ['seven views', 8, 10, 2_000],
  ['seven views, each over two partitions', 16, 10, 4_000],
  ['merges that are behind', 4, 100, 4_000],
  ['merges that have stopped', 4, 900, 10_000],
])('the wait for %s', (_, partsAnInsert, parts, ms) => {
  const load = { partsAnInsert, busiest: { owner: 'd.t', parts } };
  expect(chooseWait({ min_wait: 1_000, max_wait: 10_000 }, load).ms).toBe(ms);
  expect(chooseWait({ min_wait: 100, max_wait: 100 }, load).ms).toBe(100);
});
