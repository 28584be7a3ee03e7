import { previewSeek, readStatus, seekStream } from '@viewgate/gateway';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { deliver, delivered, expectAudit } from './audits.ts';
import { events, range, SOURCE, view } from './graphs.ts';
import { admin } from './kafka-admin.ts';

const HOUR = 3_600_000;
const sql = SOURCE + view('out', 'SELECT id FROM src');
const seek = (s, to, more = {}) => s.withStream((context) => seekStream(context, { to, ...more }, () => {}));
const arrived = (s, count) => eventually(async () => expect(await s.db.count('out')).toBe(count));
const at = (timestamp, id) => ({ timestamp, value: Buffer.from(JSON.stringify({ id })) });

describe.concurrent('seek', () => {
  test('says what it will do, needs --yes, and moves a stream under a running gateway', async (t) => {
    const s = await Scenario.create(t, { sql, partitions: 2 });
    await s.sendMessages(range(10).map((id) => at(Date.now() - (id < 6 ? 5 : 1) * HOUR, id)));
    await s.start();
    await eventually(async () => expect((await s.withStream(readStatus)).lag).toBe(0));

    const [shown, ...refused] = await Promise.all([
      s.cli('seek', '2h'),
      s.cli('seek', '3', '--yes'),
      s.cli('seek', 'yesterday', '--yes'),
    ]);
    expect(shown.stdout).toMatch(/from offset 5 to 3[\s\S]*insert up to 4 records again[\s\S]*Nothing was changed/);
    expect(refused).toMatchObject([
      { exitCode: 2, stderr: expect.stringContaining('--partition') },
      { exitCode: 2, stderr: expect.stringContaining('earliest, latest or an offset') },
    ]);
    await expect(seek(s, { offset: 6 }, { partition: 1 })).rejects.toThrow('ends at 5');
    await expect(seek(s, 'earliest', { partition: 2 })).rejects.toThrow('partitions 0 to 1');
    expect(s.eventsOf('joined')).toHaveLength(1);

    const { stdout } = await s.cli('seek', '2h', '--partition', '1', '--yes', '--json');
    expect(JSON.parse(stdout)).toMatchObject({
      applied: true,
      moves: [{ partition: 1, from: 5, to: 3, readAgain: 2 }],
    });
    await arrived(s, 12);
    expect(await s.ids('out')).toEqual([...range(8), 7, 8, 9, 9]);
  });

  test('finishes an open block first, and an audit misses no skipped record', async (t) => {
    const s = await Scenario.create(t, { sql });
    await s.configure({}, { kafka: { brokers: stackAddresses().brokers, group: s.topic, session_timeout: '2s' } });
    await s.send(events(range(5)));
    await s.crashAt('run', 'block-sealed#1');
    await s.send(events(range(5, 5)));
    expect((await seek(s, 'latest')).moves).toMatchObject([{ from: 5, to: 10, readAgain: 0, passedOver: 5 }]);
    await deliver(s, events([10]));
    expect(await s.ids('out')).toEqual([...range(5), 10]);
    await expectAudit(s);
  });

  test('moves nothing while an open block cannot be finished', async (t) => {
    const stream = { on_view_error: 'halt' };
    const s = await Scenario.create(t, { sql: SOURCE + view('out', 'SELECT id, intDiv(1, x) AS v FROM src'), stream });
    await s.send(events(range(3), { x: [1] }));
    expect(await s.catchUp()).toBe(false);
    await expect(seek(s, 'latest')).rejects.toMatchObject({ code: 'view-halted', message: /^Nothing was moved/ });
    expect((await s.withStream(readStatus)).lag).toBe(3);
  });

  test('refills emptied tables exactly, with repeats still dropped, and an audit tells when rows were doubled', async (t) => {
    const stream = { dedupe: { key: 'id', window: '1h' } };
    const [deduped, plain] = await Promise.all([
      delivered(t, { sql, stream, partitions: 2 }, events([0, 1, 1, 2, 0])),
      delivered(t, { sql }, events(range(3))),
    ]);
    await deduped.sql('TRUNCATE TABLE src;\nTRUNCATE TABLE out');
    for (const s of [deduped, plain]) {
      expect(await seek(s, 'earliest')).toMatchObject({ outrunsLedger: false });
      await deliver(s, events([1]));
    }
    expect(await deduped.ids('out')).toEqual(range(3));
    await expectAudit(deduped);
    await expectAudit(plain, { src: 'surplus' });
  });

  test('warns when the ledger has forgotten keys that it would read again', async (t) => {
    const s = await Scenario.create(t, { sql, stream: { dedupe: { key: 'id', window: '1h' } } });
    await s.sendMessages([at(Date.now() - 48 * HOUR, 0)]);
    await s.catchUp();
    await s.sendMessages([at(Date.now(), 1)]);
    await s.start();
    const outruns = async (to) => (await s.withStream((context) => previewSeek(context, { to }))).outrunsLedger;
    await eventually(async () => expect(await outruns('earliest')).toBe(true));
    expect(await outruns({ offset: 1 })).toBe(false);
  });

  test('places a stream that has lost its offsets', async (t) => {
    const s = await delivered(t, { sql }, events(range(5)));
    await admin(`delete_consumer_groups(['${s.topic}.main'])`);
    expect((await seek(s, { offset: 4 })).moves).toMatchObject([{ from: null, readAgain: 1, passedOver: 4 }]);
    await deliver(s, events([5]));
    expect(await s.ids('out')).toEqual([...range(5), 4, 5]);
  });
});
