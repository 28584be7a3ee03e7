import fc from 'fast-check';
import { expect, test } from 'vitest';
import { without } from '../src/row-lists.ts';

const someRows = fc.uniqueArray(fc.nat(60), { maxLength: 50, size: 'max' });

test('without keeps just the other rows, in order, and gives the same list if that is all of them', () => {
  const property = fc.property(someRows, someRows, (listed, omitted) => {
    const rows = Uint32Array.from(listed).sort();
    const expected = rows.filter((row) => !omitted.includes(row));
    const kept = without(rows, new Map(omitted.map((row) => [row, true])));
    expect(kept).toEqual(expected);
    expect(kept === rows).toBe(expected.length === rows.length);
  });
  fc.assert(property, { seed: 20_270_104, numRuns: 300 });
});
