import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { events, range, SOURCE, SUM_VIEW, view } from './graphs.ts';
import { run } from './ingest-client.ts';

const CLI = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));

/** Loaded into every thread: a worker ends abruptly once its first insert is answered. */
const CRASH_A_WORKER = `
  import { parentPort } from 'node:worker_threads';
  const post = parentPort?.postMessage.bind(parentPort);
  if (post) parentPort.postMessage = (message) => (message.event?.event === 'insert-sent' ? process.exit(7) : post(message));`;

describe.concurrent('workers', () => {
  test("share the partitions behind one port, whose health, metrics and log are the whole process's", async (t) => {
    const s = await Scenario.create(t, {
      sql: SOURCE + view('a', 'SELECT id, intDiv(10, x) AS v FROM src'),
      partitions: 2,
      stream: { on_view_error: 'halt' },
      config: { workers: 2 },
    });
    const http = await run(s);
    const metrics = async () => (await fetch(`http://127.0.0.1:${http.port}/metrics`)).text();
    await eventually(async () => expect((await http.send('GET', '/readyz')).status).toBe(200));
    const members = await s.kafka.groupMembers(`${s.topic}.main`);
    expect(members.map(({ assigned }) => assigned.length)).toEqual([1, 1]);

    await s.send(events(range(10)));
    expect((await http.postAndWait(events([10]))).status).toBe(200);
    await eventually(async () => expect(await metrics()).toContain('viewgate_rows_total{stream="main"} 11\n'));
    expect(await metrics()).toContain('viewgate_assigned_partitions{stream="main"} 2\n');

    // Only the worker's partition gets a bad row.
    const { assigned } = members.find(({ userData }) => JSON.parse(String(userData)).preference.rank === 1)!;
    await s.send(events([11, 12], { x: [11 + assigned[0]!.partition] }));
    await eventually(async () =>
      expect(await http.send('GET', '/readyz')).toMatchObject({
        status: 503,
        body: { streams: [{ state: 'held', hold: { code: 'view-halted', fix: expect.any(String) } }] },
      }),
    );
    expect(await metrics()).toMatch(/viewgate_hold_seconds\{.*code="view-halted"/);
    const status = await s.cli('status', '--json');
    expect(JSON.parse(status.stdout).streams[0].holds).toMatchObject([{ code: 'view-halted' }]);
    await s.sql('ALTER TABLE a_mv MODIFY QUERY SELECT id FROM $db.src');
    await eventually(async () => expect(await s.ids('a')).toEqual(range(13)));
    await eventually(async () => expect((await http.send('GET', '/readyz')).status).toBe(200));

    http.child.kill('SIGTERM');
    const { exitCode, stderr } = await http.child;
    expect(exitCode).toBe(0);
    expect(await s.kafka.groupMembers(`${s.topic}.main`)).toEqual([]);
    const log = stderr.split('\n').map((line) => JSON.parse(line));
    expect(log.filter(({ event }) => event === 'held')).toMatchObject([
      { worker: 1, hold: { code: 'view-halted', fix: expect.any(String) } },
    ]);
    expect(log.filter(({ event }) => event === 'resumed')).toHaveLength(1);
  });

  test('one that crashes ends the process, and the next run finishes its block', async (t) => {
    const kafka = { brokers: stackAddresses().brokers, session_timeout: '2s' };
    const s = await Scenario.create(t, { sql: SOURCE + SUM_VIEW, partitions: 4 });
    await s.configure({}, { workers: 2, kafka: { ...kafka, group: s.topic } });
    const preload = join(s.directory, 'crash.mjs');
    await writeFile(preload, CRASH_A_WORKER);
    const child = execa(process.execPath, ['--import', preload, CLI, 'run', '-c', s.configFile], { reject: false });
    t.onTestFinished(() => void child.kill('SIGKILL'));
    await eventually(async () => {
      const members = await s.kafka.groupMembers(`${s.topic}.main`);
      expect(members.map(({ assigned }) => assigned.length)).toEqual([2, 2]);
    });
    await s.send(events(range(100)));
    expect(await child).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Worker 1 crashed') });

    const again = await s.cli('run', '--until-caught-up');
    expect(again).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('block-recovering') });
    expect(await s.ids('src')).toEqual(range(100));
    expect(await s.column('SELECT sum(n) FROM total')).toEqual([100]);
  });
});
