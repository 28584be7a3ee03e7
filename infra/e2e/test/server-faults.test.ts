import { startClickHouse } from '@viewgate/stack';
import { eventually, stackAddresses } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, MEND_B, range, STANDARD, view } from './graphs.ts';
import { proxy } from './proxy.ts';

const ids = range(30);
const BAD = { x: [3, 9], y: [9, 20] };
const LETTERS = ['a_mv 3', 'a_mv 9', 'b_mv 20', 'b_mv 9'];

async function behind(t, meddle, clickhouse = stackAddresses().clickhouse) {
  const s = await Scenario.create(t, { sql: STANDARD, clickhouse });
  await s.configure({}, { clickhouse: { url: await proxy(t, clickhouse, meddle(s)), database: s.db.name } });
  await s.send(events(ids, BAD));
  return s;
}

describe.concurrent('between viewgate and ClickHouse', () => {
  // The embedded server has no users, so the proxy refuses what such a user's grants would.
  test('delivery and replay need no statement but SELECT, INSERT and those on temporary tables', async (t) => {
    const allowed = /^\s*(SELECT|INSERT|DESCRIBE|CREATE TEMPORARY TABLE|TRUNCATE TABLE viewgate_probe_\d+$)/;
    const s = await behind(t, () => (statement) => (allowed.test(statement) ? undefined : 'deny'));
    expect(await s.catchUp()).toBe(true);
    expect(await letterList(s)).toEqual(LETTERS);
    await s.sql(MEND_A + MEND_B);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('replies to inserts are lost after the server has written them', async (t) => {
    let inserts = 0;
    const s = await behind(
      t,
      () => (_, settings) =>
        settings.has('insert_deduplication_token') && [1, 3, 6, 8].includes(++inserts) ? 'lose-reply' : undefined,
    );
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, BAD));
    expect(await letterList(s)).toEqual(LETTERS);
    expect(s.eventsOf('held').length).toBeGreaterThan(0);
  });

  test('a view that is mended between the probe and the send gets every row, and no letter', async (t) => {
    const s = await behind(t, (scenario) => async (_, settings) => {
      if (settings.get('materialized_views_ignore_errors') === '1') await scenario.sql(MEND_A);
    });
    await s.start();
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    expect(await contents(s)).toEqual(expected(ids, { y: BAD.y }));
    expect(await letterList(s)).toEqual(['b_mv 20', 'b_mv 9']);
  });

  test('so does a view whose joined table is mended then', async (t) => {
    const s = await behind(t, (scenario) => async (_, settings) => {
      if (settings.get('materialized_views_ignore_errors') === '1') await scenario.sql('INSERT INTO known VALUES (0)');
    });
    await s.sql(`CREATE TABLE known (x UInt32) ENGINE = Memory;
      ALTER TABLE a_mv MODIFY QUERY SELECT id, throwIf(x = 0 AND x NOT IN $db.known) AS v FROM $db.src`);
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, { y: BAD.y }));
    expect(await letterList(s)).toEqual(['b_mv 20', 'b_mv 9']);
  });

  test('a joined table that is mended just before the send for another view, amid errors of others, costs no row', async (t) => {
    // The server's error counters must be this test's alone.
    const server = await startClickHouse();
    t.onTestFinished(() => server.stop());
    let sends = 0;
    const meddle = (scenario) => async (_, settings) => {
      if (settings.get('materialized_views_ignore_errors') !== '1' || ++sends !== 2) return;
      await scenario.sql('INSERT INTO known VALUES (0)');
      await expect(scenario.sql('SELECT throwIf(1)')).rejects.toThrow();
    };
    const s = await behind(t, meddle, server.url);
    await s.sql(`CREATE TABLE known (y UInt32) ENGINE = Memory;
      ALTER TABLE b_mv MODIFY QUERY SELECT id, throwIf(y = 0 AND y NOT IN $db.known) AS v FROM $db.src`);
    expect(await s.catchUp()).toBe(true);
    await s.sql(MEND_A);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('a failing view with two levels below it is no set-up fault on a server where other queries fail too', async (t) => {
    const s = await behind(t, (scenario) => async (_, settings) => {
      if (settings.has('materialized_views_ignore_errors'))
        await expect(scenario.sql('SELECT nothing')).rejects.toThrow();
    });
    await s.sql(view('aaa', 'SELECT id FROM aa'));
    await s.prepare();
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('aaa')).toEqual(expected(ids, BAD).aa);
    expect(await letterList(s)).toEqual(LETTERS);
  });

  test.for(['26.12', '26.3'])(
    'on %s, a fault that only an insert with ignored errors meets costs no row',
    async (version, t) => {
      const server = version === '26.3' ? await startClickHouse({ version }) : undefined;
      t.onTestFinished(() => server?.stop());
      let inserts = 0;
      const s = await behind(
        t,
        (scenario) => async (_, settings) => {
          if (!settings.has('insert_deduplication_token')) return;
          await scenario.sql(`ALTER TABLE plain MODIFY SETTING max_parts_in_total = ${inserts++ === 0 ? 0 : 1000}`);
        },
        server?.url,
      );
      const { connections } = await s.start();
      // As after a poisoned block: the first insert is already one that ignores errors.
      connections.streams[0].pipeline.suspicions.setFailing(`${s.db.name}.src`, [
        [`${s.db.name}.a_mv`],
        [`${s.db.name}.b_mv`],
      ]);
      await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
      expect(s.eventsOf('held')).toMatchObject([
        { hold: { kind: 'passing', message: expect.stringMatching(/too.many.parts/i) } },
      ]);
      expect(await contents(s)).toEqual(expected(ids, BAD));
      expect(await letterList(s)).toEqual(LETTERS);
    },
  );
});
