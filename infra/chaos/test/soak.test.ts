import { createDatabase } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { Census } from '../src/soak/census.ts';
import { OFFSETS_A_SLICE, SCHEMA } from '../src/soak/pipeline.ts';
import { judgeGrowth } from '../src/soak/usage.ts';

test('the census counts rows that it has dropped, and notices a loss that a duplicate makes up for', async (t) => {
  const db = await createDatabase(stackAddresses().clickhouse, uniqueName());
  t.onTestFinished(() => db.drop());
  const insert = (lane, positions) => `INSERT INTO hits (lane, position, duration_ms) SELECT ${lane}, ${positions}, 1;`;
  await db.sql(`${SCHEMA};\n${insert(0, 'arrayJoin([0, 1, 2])')}`, { async_insert: 0 });
  const census = new Census(db);
  await census.dropBelow(OFFSETS_A_SLICE);
  expect(await db.count('hits')).toBe(0);
  expect(await census.problems([3])).toEqual([]);

  await db.sql(insert(1, 'arrayJoin([0, 2, 2])'), { async_insert: 0 });
  expect(await census.problems([3, 3])).toEqual([
    'hits, partition 1: count and sums are 3 4 8, not 3 3 5',
    'totals, partition 1: count and sums are 3 4 8, not 3 3 5',
  ]);
});

test('warming up is no growth, and a steady leak is', () => {
  const judge = (at) => judgeGrowth(Array.from({ length: 100 }, (_, second) => at(second))).problems;
  expect(judge((second) => ({ megabytes: Math.min(second * 20, 300), handles: 30, threads: 9 }))).toEqual([]);
  expect(judge((second) => ({ megabytes: 200 + second, handles: second, threads: 9 }))).toEqual([
    "The gateway's megabytes grew from 237 to 287",
    "The gateway's handles grew from 37 to 87",
  ]);
});
