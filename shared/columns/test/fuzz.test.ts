import { expect, test } from 'vitest';
import { fuzzJson, fuzzTypeNames } from './fuzz.ts';

const SEED = Number(process.env.SEED ?? 1);

test('the JSON reader survives damaged messages', async () => {
  await expect(fuzzJson(SEED, 8000)).resolves.toBeUndefined();
});

test('the type-name parser survives damaged names', async () => {
  await expect(fuzzTypeNames(SEED, 4000)).resolves.toBeUndefined();
});
