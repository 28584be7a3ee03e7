import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { Crew } from '@viewgate/gateway';
import { eventually } from '@viewgate/stack/testing';
import { expect, test, vi } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, range, SOURCE, SUM_VIEW } from './graphs.ts';

const CLI = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));

// The choice has tests of its own, and takes a minute to go down.
const choice = vi.hoisted(() => ({ workers: 1 }));
vi.mock('../../../services/gateway/src/workers/plan.ts', async (original) => ({
  ...(await original<object>()),
  readMachine: () => ({ cores: 8, memory: 2 ** 34 }),
  chooseWorkers: () => choice.workers,
}));

test('`auto` adds a worker and removes it again while records arrive, and every row is there once', async (t) => {
  const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 4 });
  const startThread = (workerData) => new Worker(CLI, { argv: ['run'], workerData, execArgv: [] });
  const stopper = new AbortController();
  t.onTestFinished(() => stopper.abort());
  const running = new Crew(await s.connect(), { workers: 'auto', startThread }).run({ stopping: stopper.signal });

  const ids = [];
  const sendUntilShared = (shares) =>
    eventually(async () => {
      const more = range(8).map((id) => id + ids.length);
      ids.push(...more);
      await s.send(events(more));
      const members = await s.kafka.groupMembers(`${s.topic}.main`);
      expect(members.map(({ assigned }) => assigned.length)).toEqual(shares);
    });
  await sendUntilShared([4]);
  choice.workers = 2;
  await sendUntilShared([2, 2]);
  choice.workers = 1;
  await sendUntilShared([4]);

  await eventually(async () => expect(await s.ids('src')).toEqual(ids));
  stopper.abort();
  await running;
  expect(await s.column('SELECT sum(n) FROM total')).toEqual([ids.length]);
});
