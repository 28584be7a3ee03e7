import { expect, test } from 'vitest';
import { assignPartitions } from '../src/assignor.ts';
import { chooseWait } from '../src/pace.ts';
import { chooseWorkers, planProcess } from '../src/workers/plan.ts';

const MB = 1 << 20;
const streams = [{ block: { max_bytes: 64 * MB } }];

test.each([
  ['two cores', {}, 2, 16_000, [160, 1, 1]],
  ['half a core', {}, 0.5, 16_000, [160, 1, 1]],
  ['four cores', {}, 4, 16_000, [160, 1, 2]],
  ['many cores', {}, 64, 16_000, [160, 1, 2]],
  ['many cores and a large budget', { memory: 2048 * MB }, 64, 16_000, [2048, 1, 32]],
  ['many cores in a small container', {}, 64, 300, [100, 1, 1]],
  ['eight workers by choice', { workers: 8 }, 2, 16_000, [512, 8, 8]],
  ['large blocks', { streams: [{ block: { max_bytes: 200 * MB } }] }, 2, 16_000, [500, 1, 1]],
])('the plan for %s', (_, config, cores, memory, expected) => {
  const plan = planProcess({ workers: 'auto', streams, ...config } as never, { cores, memory: memory * MB });
  expect([plan.memory / MB, plan.fewestWorkers, plan.mostWorkers]).toEqual(expected);
});

test.each([
  ['a light load keeps one', 1, Array(60).fill(0.3), 1],
  ['a busy second adds none', 1, [0.1, 1], 1],
  ['a backlog doubles them', 2, [1.9, 1.9], 4],
  ['but not past the most', 4, [4, 4], 6],
  ['one busy partition neither adds nor removes', 2, Array(60).fill(1), 2],
  ['a short calm removes none', 4, Array(59).fill(0), 4],
  ['a calm minute halves them', 4, Array(60).fill(0.2), 2],
])('workers on demand: %s', (_, running, loads, wanted) => {
  expect(chooseWorkers(running, loads, { memory: 0, fewestWorkers: 1, mostWorkers: 6 })).toBe(wanted);
});

test('members together write no more parts a second than one does', () => {
  const wait = (writers) => chooseWait({ min_wait: 1_000, max_wait: 10_000 }, { partsAnInsert: 4, writers }).ms;
  expect([1, 2, 8].map(wait)).toEqual([1_000, 2_000, 8_000]);
});

test("a lone partition goes to its process's preferred thread, and never to another process for that", () => {
  const claim = (memberId, process, rank, owned = []) => ({
    memberId,
    owned,
    isExclusive: false,
    preference: { process, rank },
  });
  const claims = [claim('a0', 'a', 0), claim('b2', 'b', 2, ['t/0']), claim('b1', 'b', 1), claim('b0', 'b', 0)];
  const assigned = assignPartitions(claims, [{ topic: 't', partition: 0 }], []);
  expect([...assigned].filter(([, share]) => share.length > 0).map(([member]) => member)).toEqual(['b0']);
});
