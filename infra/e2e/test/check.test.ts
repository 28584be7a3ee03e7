import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { freePort } from '@viewgate/stack';
import { expect, test, vi } from 'vitest';
import { Scenario } from '../src/scenario.ts';

const LOSES_A_KEY = `CREATE TABLE src (k UInt32, s String) ENGINE = MergeTree ORDER BY k;
  CREATE TABLE dst (k UInt32, s String, n UInt64) ENGINE = SummingMergeTree ORDER BY k;
  CREATE MATERIALIZED VIEW mv TO dst AS SELECT k, s, count() AS n FROM src GROUP BY k, s;`;

test('run logs a finding and goes on; check fails on it with no Kafka, and swap takes its fix', async (t) => {
  const s = await Scenario.create(t, { sql: LOSES_A_KEY });
  await s.send([
    { k: 1, s: 'a' },
    { k: 1, s: 'b' },
  ]);
  const run = await s.cli('run', '--until-caught-up');
  expect(run.exitCode).toBe(0);
  expect(String(run.stderr).match(/"rule":"target-key"/g)).toHaveLength(1);

  await s.configure({}, { kafka: { brokers: [`127.0.0.1:${await freePort()}`] } });
  const before = await s.cli('check', '--json');
  const [finding] = JSON.parse(String(before.stdout)).findings;
  expect([before.exitCode, finding.rule]).toEqual([1, 'target-key']);

  await s.configure();
  const file = join(dirname(s.configFile), 'new.sql');
  await writeFile(file, finding.fix);
  const swap = await s.cli('swap', finding.object, '--to', file, '--yes');
  expect(swap.exitCode, `${swap.stdout}${swap.stderr}`).toBe(0);
  expect(await s.cli('check')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('2 writes an insert') });
});

test('with no config, check sends the password that the environment holds, and never prints it', async (t) => {
  const s = await Scenario.create(t, { isPrepared: false });
  vi.stubEnv('CLICKHOUSE_PASSWORD', 'mistyped');
  t.onTestFinished(() => void vi.unstubAllEnvs());
  const { stderr } = await s.cli('check', '--clickhouse', s.db.url);
  expect(stderr).toContain('AUTHENTICATION_FAILED');
  expect(stderr).not.toContain('mistyped');
});
