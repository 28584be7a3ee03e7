import { stackAddresses } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { Bench, freshName } from '../src/bench.ts';
import { Hits } from '../src/hits.ts';
import { TINY } from '../src/inputs/shapes.ts';
import { nativeLimit } from '../src/native-limit.ts';
import { reportOf } from '../src/report.ts';
import { speed } from '../src/scenarios/speed.ts';
import { withKafka } from '../src/topics.ts';
import { Workload } from '../src/workload.ts';

const bench = () => new Bench(stackAddresses(), 1000, () => {});

test('tables that hold every row once pass the check', async () => {
  expect((await nativeLimit(bench()))?.rows).toBe(1000);
});

test.each([
  ['INSERT INTO hits SELECT * FROM hits LIMIT 1', 'hits_rows is 1001'],
  ['ALTER TABLE hits UPDATE bytes = bytes + 1 WHERE 1 SETTINGS mutations_sync = 1', 'hits_checksum'],
  ['TRUNCATE TABLE route_minutes', 'route_minutes_hits is 0'],
  ['TRUNCATE TABLE transfer_rates', 'transfer_rates_rows is 0'],
  ['TRUNCATE TABLE server_errors', 'server_errors_rows is 0'],
])('the check fails after %s', async (damage, complaint) => {
  const hits = new Hits(bench());
  const run = bench().withTables(hits, async (database) => {
    await database.sql(`INSERT INTO hits ${hits.recipe.dataset.source}`, { param_first: 0, param_rows: hits.rows });
    await database.sql(damage);
  });
  await expect(run).rejects.toThrow(complaint);
});

test('targets are judged on the median rate and the highest memory peak', () => {
  const peer = { rows: 100, seconds: 10, machineCpuSeconds: 1 };
  const round = (seconds: number, peakBytes: number) => ({
    'Kafka engine': peer,
    viewgate: { ...peer, seconds, own: { cpuSeconds: 1, peakBytes } },
  });
  const judge = (...rounds: ReturnType<typeof round>[]) =>
    reportOf('speed', speed, rounds).targets.map(({ value, met }) => [value, met]);
  expect(judge(round(1, 600e6), round(10, 1e6), round(8, 1e6))).toEqual([
    [1.25, false],
    [600, false],
  ]);
  expect(judge(round(2.5, 499e6))).toEqual([
    [4, true],
    [499, true],
  ]);
});

test('a kept stack reuses a full topic, and passes over one that is not', async () => {
  const dataset = { ...TINY, table: freshName('kept') };
  const topic = () => bench().topicOf(new Workload(bench(), { dataset, rows: 16, partitions: 1 }));
  const first = await topic();
  expect(await topic()).toBe(first);
  const stray = { key: null, value: Buffer.from('{}'), headers: [], timestamp: Date.now() };
  await withKafka(bench(), (kafka) => kafka.producer().send({ topic: first, partition: 0 }, [stray]));
  expect(await topic()).not.toBe(first);
});
