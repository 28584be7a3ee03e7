import { readStatus } from '@viewgate/gateway';
import { eventually } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, range, SOURCE, STANDARD } from './graphs.ts';

const HOUR = 3_600_000;
const create = (t, dedupe = { key: 'id' }, options = {}) =>
  Scenario.create(t, { sql: STANDARD, stream: { dedupe }, ...options });
const at = (timestamp, event) => ({ timestamp, value: Buffer.from(JSON.stringify(event)) });
const ledger = (s) => `\`viewgate_ledger.${s.topic}.main\``;

describe.concurrent('dedupe', () => {
  test('drops repeats in a block, across blocks and partitions, and after a restart, before a view counts them', async (t) => {
    const s = await create(t, { key: 'id' }, { partitions: 3 });
    await s.send(events([...range(50), ...range(50).reverse()]));
    await s.catchUp();
    await s.send([...events(range(50, 25)), '{"id":"7","x":1,"y":1}']);
    await s.catchUp();
    expect(await contents(s)).toEqual(expected(range(75)));
    expect(s.eventsOf('winners-recorded').reduce((sum, { duplicates }) => sum + duplicates, 0)).toBe(76);
  });

  test('holds through a rebalance', async (t) => {
    const s = await create(t, { key: 'id' }, { partitions: 4 });
    const [first] = [await s.start(), await s.start()];
    const settled = () => eventually(async () => expect(await s.withStream(readStatus)).toMatchObject({ lag: 0 }));
    await s.send(events(range(30)));
    await settled();
    await first.stop();
    await s.send(events(range(41).reverse()));
    await settled();
    expect(await contents(s)).toEqual(expected(range(41)));
  });

  test('takes a key of several fields or a header, and never drops a row that has no key', async (t) => {
    const s = await create(t, { key: ['id', 'x'] }, { sql: SOURCE });
    await s.send([{ id: 1, x: 23 }, { id: 12, x: 3 }, { id: 1, x: 23 }, { id: 5 }, { id: 5 }]);
    await s.catchUp();
    await s.configure({ dedupe: { header: 'event' } });
    const headers = [{ key: Buffer.from('event'), value: Buffer.from('e1') }];
    await s.sendMessages([20, 21].map((id) => ({ ...at(Date.now(), { id }), headers })));
    await s.catchUp();
    expect(await s.ids('src')).toEqual([1, 5, 5, 12, 20]);
  });

  test("goes by the records' times, and prunes only behind committed progress", async (t) => {
    const s = await create(
      t,
      { key: 'id', window: '1h' },
      { sql: SOURCE, stream: { dedupe: { key: 'id' }, block: { max_rows: 1 } } },
    );
    const start = Date.now() - 48 * HOUR;
    await s.sendMessages([0, 0.9, 1.1, 2, 30].map((hours, x) => at(start + hours * HOUR, { id: 1, x })));
    await s.catchUp();
    expect(await s.column('SELECT x FROM src ORDER BY x')).toEqual([0, 2, 4]);
    await s.start();
    await s.sendMessages([at(start + 30.5 * HOUR, { id: 1, x: 5 })]);
    await eventually(async () => expect(await s.column(`SELECT offset FROM ${ledger(s)}`)).toEqual([4]));
    expect(await s.db.count('src')).toBe(3);
  });

  test('a bad record does not take its key from a good one, and replaying it later adds nothing', async (t) => {
    const sql = STANDARD.replace('y UInt32)', 'y UInt32, CONSTRAINT small CHECK y < 100)');
    const s = await create(t, { key: 'id' }, { sql });
    await s.send([{ id: 0, x: 1, y: 500 }, { id: 1, x: -1, y: 1 }, ...events([0, 1]), { id: 2, x: 1, y: 500 }]);
    await s.catchUp();
    expect(await contents(s)).toEqual(expected([0, 1]));
    expect(await letterList(s)).toEqual(['decode 1', 'table 0', 'table 2']);

    await s.sql('ALTER TABLE src DROP CONSTRAINT small');
    await s.start();
    expect(await s.replay({ filter: { stage: 'table' } })).toMatchObject({ replayed: 2, duplicates: 1 });
    await s.send(events([2, 3]));
    await eventually(async () => expect(await contents(s)).toEqual(expected(range(4))));
  });

  test('a letter older than the ledger is replayed only when a person says so', async (t) => {
    const s = await create(
      t,
      { key: 'id' },
      { sql: SOURCE, stream: { dedupe: { key: 'id' }, block: { max_rows: 2 } } },
    );
    const start = Date.now() - 48 * HOUR;
    await s.sendMessages([at(start, { id: 1, x: -1 }), at(start + 1, { id: 1 }), at(start + 30 * HOUR, { id: 2 })]);
    await s.catchUp();
    await s.start();
    await s.sendMessages([at(start + 30 * HOUR, { id: 3 })]);
    await eventually(async () => expect(await s.column(`SELECT min(offset) FROM ${ledger(s)}`)).toEqual([2]));
    await s.sql('ALTER TABLE src MODIFY COLUMN x Int64');
    expect(await s.replay()).toMatchObject({ replayed: 0, expired: 1 });
    expect(await s.ids('src')).toEqual([1, 2, 3]);
    expect(await s.replay({ resend: true })).toMatchObject({ replayed: 1 });
  });

  test("a view's letter still replays into that view", async (t) => {
    const s = await create(t);
    await s.send(events([0, 1, 1], { x: [1] }));
    await s.catchUp();
    await s.sql(MEND_A);
    await s.replay();
    expect(await contents(s)).toEqual(expected([0, 1]));
  });
});
