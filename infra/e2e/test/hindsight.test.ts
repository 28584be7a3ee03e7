import { rm } from 'node:fs/promises';
import { readStatus } from '@viewgate/gateway';
import { startClickHouse } from '@viewgate/stack';
import { stackAddresses } from '@viewgate/stack/testing';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, range, STANDARD } from './graphs.ts';
import { proxy } from './proxy.ts';

const ids = range(12);
const KNOWN = 'CREATE TABLE known (id UInt32) ENGINE = Memory; \nINSERT INTO known SELECT * FROM numbers(12);\n';
const LOOK_UP = 'ALTER TABLE a_mv MODIFY QUERY SELECT id, y, throwIf(id NOT IN $db.known) AS v FROM $db.src;\n';
const FORGET = 'TRUNCATE TABLE known; \nINSERT INTO known SELECT * FROM numbers(1, 11)';
const throwOn = (bad) => `ALTER TABLE a_mv MODIFY QUERY SELECT id, y, throwIf(id IN (${bad})) AS v FROM $db.src`;

/** `onInserts` has a function for each of the first real inserts, which gives the proxy its verdict. */
async function create(t, { bad = {}, sql = '', clickhouse = stackAddresses().clickhouse, hasLogs = true }, onInserts) {
  const s = await Scenario.create(t, { sql: STANDARD + sql, clickhouse });
  const url = await proxy(t, clickhouse, (statement, settings, forward) => {
    if (settings.has('insert_deduplication_token')) return onInserts.shift()?.(s, forward);
    return !hasLogs && statement.includes("Settings['insert_deduplication_token']") ? 'deny' : undefined;
  });
  await s.configure({}, { clickhouse: { url, database: s.db.name } });
  await s.send(events(ids, bad));
  return s;
}

/** The insert is done, its sender hears nothing, and the change is made before it tries again. */
const thenChange = (change) => async (s, forward) => {
  await forward();
  await s.sql(change);
  return 'drop';
};

async function expectHold(s, code) {
  expect(await s.catchUp()).toBe(false);
  expect(await s.withStream(readStatus)).toMatchObject({ holds: [{ kind: 'judgement', code }] });
  expect(await s.letters()).toEqual([]);
}

describe.concurrent('an insert that arrives after its sender gave up', () => {
  test('is refused, so a view that was mended meanwhile does not get a row that has a letter', async (t) => {
    let stale;
    let answer;
    const keepBack = (_, forward) => {
      stale = forward;
      return 'drop';
    };
    const letThrough = async (s) => {
      expect(await letterList(s)).toEqual(['a_mv 3']);
      await s.sql(MEND_A);
      answer = await stale();
    };
    const s = await create(t, { bad: { x: [3] } }, [keepBack, undefined, undefined, letThrough]);
    expect(await s.catchUp()).toBe(true);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
    expect(String(answer.result)).toContain('SESSION_NOT_FOUND');
  });

  test('is refused if it is that of a replay', async (t) => {
    const onInserts = [];
    const s = await create(t, { bad: { x: [3] } }, onInserts);
    await s.catchUp();
    await s.sql(MEND_A);
    let stale;
    onInserts.push(
      (_, forward) => {
        stale = forward;
        return 'drop';
      },
      async () => {
        stale = await stale();
      },
    );
    await s.replay().catch(() => s.replay());
    expect(String(stale.result)).toContain('SESSION_NOT_FOUND');
    expect(await contents(s)).toEqual(expected(ids));
  });
});

describe.concurrent('a view that throws when a block is sent again', () => {
  test('gets letters if it was altered, and threw before too', async (t) => {
    const s = await create(t, { bad: { x: [3, 9] }, hasLogs: false }, [thenChange(throwOn(9))]);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, { x: [9] }));
    expect(await letterList(s)).toEqual(['a_mv 9']);
  });

  test.for([
    ['it was altered', '', throwOn(9)],
    ['its lookup table lost a key', KNOWN + LOOK_UP, FORGET],
  ])('gets none if it took the block before %s', async ([, sql, change], t) => {
    const s = await create(t, { sql }, [thenChange(change)]);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids));
    expect(await letterList(s)).toEqual([]);
  });

  test('gets none for that reason, while another view that never took the block does', async (t) => {
    const s = await create(t, { bad: { y: [5] }, sql: KNOWN + LOOK_UP }, [() => undefined, thenChange(FORGET)]);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, { y: [5] }));
    expect(await letterList(s)).toEqual(['b_mv 5']);
  });

  test('holds if it may have taken the block, and no log tells', async (t) => {
    await expectHold(await create(t, { hasLogs: false }, [thenChange(throwOn(9))]), 'view-changed');
  });

  test('holds if it may have taken the block between two changes', async (t) => {
    const changes = [thenChange(MEND_A), thenChange(throwOn(9))];
    await expectHold(await create(t, { bad: { x: [3] }, hasLogs: false }, changes), 'view-changed');
  });
});

describe('a crash of ClickHouse between storing a token and its part', () => {
  let server;
  beforeAll(async () => {
    server = await startClickHouse();
  });
  afterAll(() => server.stop());

  const SPLIT = `CREATE TABLE split (id UInt32, odd UInt8 MATERIALIZED id % 2) ENGINE = MergeTree PARTITION BY (odd, id < 99) ORDER BY id;
    CREATE MATERIALIZED VIEW split_mv TO split AS SELECT id FROM src;\n`;

  /** Leaves each of the tables as such a crash does: without the part that it stored last. */
  const crashIn =
    (tables, afterwards = '') =>
    async (s, forward) => {
      await forward();
      const parts = await s.column(`SELECT argMax(path, max_block_number) FROM system.parts
      WHERE database = currentDatabase() AND has(${JSON.stringify(tables).replaceAll('"', "'")}, table) GROUP BY table`);
      await server.kill();
      await Promise.all(parts.map((part) => rm(part, { recursive: true })));
      await server.restart();
      await s.sql(afterwards);
      return 'drop';
    };
  const restored = (s) => s.eventsOf('part-restored').map(({ table }) => table.split('.')[1]);

  test('costs no row, in the table or in any kind of target, and doubles none in those that were whole', async (t) => {
    // The gateway's clock is a minute ahead, so by the server's it started before the block was sealed.
    const { now } = Date;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 60_000);
    t.onTestFinished(() => clock.mockRestore());
    // Another writer takes the lost part's block number.
    const other = 'INSERT INTO plain (id) SETTINGS async_insert = 0 VALUES (99)';
    const crash = crashIn(['src', 'a', 'plain', 'split', 'total'], other);
    const s = await create(t, { sql: SPLIT, clickhouse: server.url }, [crash]);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual({ ...expected(ids), plain: [...ids, 99] });
    expect(await s.ids('split')).toEqual(ids);
    expect(restored(s).sort()).toEqual(['a', 'plain', 'split', 'src', 'total']);
  });

  test('costs none in a poisoned block, when it also strikes the repair', async (t) => {
    // The third insert is the send for the failing view. Its resend is skipped, and the fifth restores the part.
    const onInserts = [undefined, undefined, crashIn(['a']), undefined, crashIn(['a'])];
    const s = await create(t, { bad: { x: [3] }, clickhouse: server.url }, onInserts);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, { x: [3] }));
    expect(onInserts).toEqual([]);
  });

  test('holds where two views write to the table, since either may have lost it', async (t) => {
    const sql = 'CREATE MATERIALIZED VIEW second_mv TO plain AS SELECT id FROM src';
    await expectHold(await create(t, { sql, clickhouse: server.url }, [crashIn(['plain'])]), 'part-lost');
  });

  test('goes unseen where the logs may not be read, and the warning says to audit', async (t) => {
    const s = await create(t, { clickhouse: server.url, hasLogs: false }, [crashIn(['plain'])]);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual({ ...expected(ids), plain: [] });
    expect(s.eventsOf('resent-after-restart')).toHaveLength(1);
  });
});
