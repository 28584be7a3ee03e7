import { setTimeout } from 'node:timers/promises';
import { eventually } from '@viewgate/stack/testing';
import { test } from 'vitest';
import { events, range, SOURCE } from './graphs.ts';
import { difference, killAt, scenario, sqlFile, tablesOf } from './rebuilds.ts';

const STEPS = [
  'planned',
  'capturing',
  'lettered',
  'written',
  'compared',
  'caught-up',
  'switching',
  'exchanged',
  'switched',
  'superseded',
  'tidied',
];
const isPoison = (id) => id % 400 === 17;

/** Kills the command at every step in turn while two gateways take a steady flow. Gives the number of records. */
async function killedUnderLoad(s, args) {
  let sent = 0;
  const send = (count) => {
    const ids = range(count, sent);
    sent += count;
    return s.send(events(ids, { x: ids.filter(isPoison) }));
  };
  const settled = () =>
    eventually(async () => {
      const offsets = await s.kafka.committedOffsets(`${s.topic}.main`);
      if (offsets.reduce((sum, { offset }) => sum + offset, 0) < sent) throw new Error('behind');
    });
  await Promise.all([s.start(), s.start(), send(2000)]);
  await settled();

  let isFlowing = true;
  const flow = (async () => {
    for (; isFlowing; await setTimeout(250)) await send(20);
  })();
  try {
    for (const step of STEPS) {
      await killAt(s, step, args);
      // The streams go on by themselves, here over a switch that is made and not yet recorded.
      const before = await s.db.count('src');
      if (step === 'exchanged')
        await eventually(async () => (await s.db.count('src')) > before || Promise.reject(new Error('paused')));
    }
    const { exitCode, stderr } = await s.cli(...args);
    if (exitCode !== 0) throw new Error(stderr.slice(-2000));
    await send(100);
  } finally {
    isFlowing = false;
    await flow;
  }
  await settled();
  return sent;
}

const STATES = (name, key, from) => `
  CREATE TABLE ${name} (k UInt32, n AggregateFunction(count), ids AggregateFunction(uniqExact, UInt32)) ENGINE = AggregatingMergeTree ORDER BY k;
  CREATE MATERIALIZED VIEW ${name}_mv TO ${name} AS SELECT ${key} AS k, countState() AS n, uniqExactState(id) AS ids FROM ${from} GROUP BY k;\n`;
const merged = (table) => `SELECT k, countMerge(n), uniqExactMerge(ids) FROM ${table} GROUP BY k`;
const ROWS = (name) => `
  CREATE TABLE ${name} (id UInt32, v UInt32) ENGINE = MergeTree ORDER BY id;
  CREATE MATERIALIZED VIEW ${name}_mv TO ${name} AS SELECT id, intDiv(10, x) AS v FROM src;\n`;

test.concurrent('a backfill, killed at each step under load, equals views that were there from the start', async (t) => {
  const { expect } = t;
  const sql = SOURCE + ROWS('ref') + STATES('ref_sums', 'v', 'ref') + ROWS('a') + STATES('a_sums', 'v', 'a');
  const s = await scenario(t, `${sql} INSERT INTO a VALUES (5, 1), (999999, 1);`, { partitions: 4, session: '1500ms' });
  expect(await difference(s, 'SELECT * FROM a', 'SELECT * FROM ref')).not.toEqual([]);
  expect(await difference(s, merged('a_sums'), merged('ref_sums'))).not.toEqual([]);

  const sent = await killedUnderLoad(s, ['backfill', 'a_mv', '--yes', '--batch-rows', '700']);
  expect(await s.ids('ref')).toEqual(range(sent).filter((id) => !isPoison(id)));
  expect(await difference(s, 'SELECT * FROM a', 'SELECT * FROM ref')).toEqual([]);
  expect(await difference(s, merged('a_sums'), merged('ref_sums'))).toEqual([]);

  for (const name of ['a', 'ref'])
    await s.sql(`ALTER TABLE ${name}_mv MODIFY QUERY SELECT id, intDivOrZero(10, x) AS v FROM $db.src`);
  expect(await s.replay()).toMatchObject({
    replayed: 2 * range(sent).filter(isPoison).length,
    failed: 0,
    unsettled: 0,
  });
  expect(await s.ids('a')).toEqual(range(sent));
  expect(await difference(s, merged('a_sums'), merged('ref_sums'))).toEqual([]);
  expect((await tablesOf(s)).filter((name) => name.startsWith('_'))).toEqual([]);
}, 150_000);

test.concurrent('so does a swap to another schema and engine, whose SELECT throws on live rows', async (t) => {
  const { expect } = t;
  const old = `
    CREATE TABLE a (k String, n UInt64) ENGINE = SummingMergeTree ORDER BY k;
    CREATE MATERIALIZED VIEW a_mv TO a AS SELECT toString(y) AS k, count() AS n FROM src GROUP BY k;`;
  const s = await scenario(t, SOURCE + STATES('ref', 'intDiv(10, x)', 'src') + old, {
    partitions: 4,
    session: '1500ms',
  });
  const file = await sqlFile(s, STATES('a', 'intDiv(10, x)', 'src'));

  const sent = await killedUnderLoad(s, ['swap', 'a_mv', '--to', file, '--yes', '--batch-rows', '700']);
  const poison = range(sent).filter(isPoison).length;
  expect(await s.column('SELECT countMerge(n) FROM a')).toEqual([sent - poison]);
  expect(await difference(s, merged('a'), merged('ref'))).toEqual([]);
  expect((await s.letters()).filter(({ view }) => view.endsWith('.a_mv'))).toHaveLength(poison);
  expect(s.eventsOf('held').filter(({ hold }) => hold.kind !== 'passing')).toEqual([]);
  const kept = (await tablesOf(s)).filter((name) => name.startsWith('a_old_'));
  expect(kept).toHaveLength(1);
  expect((await s.column(`SELECT sum(n) FROM ${kept[0]}`))[0]).toBeGreaterThan(2000);
}, 150_000);
