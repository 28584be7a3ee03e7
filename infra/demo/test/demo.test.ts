import { execa } from 'execa';
import { expect, test } from 'vitest';

test('the demo ends with all counts equal', { timeout: 120_000 }, async () => {
  const { stdout } = await execa`${process.execPath} --import tsx infra/demo/src/main.ts --events 20000`;
  expect(stdout).toMatch(/loads 19,995 +19,995 +5 too few/);
  expect(stdout).toMatch(/loads 20,000 +20,000/);
  expect(stdout).toContain('All counts are equal');
});
