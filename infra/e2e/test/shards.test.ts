import { dryRun, tryRecords } from '@viewgate/delivery';
import { planPreparation, readStatus, resumeStream } from '@viewgate/gateway';
import { createDatabase, startClickHouse } from '@viewgate/stack';
import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { checkCluster } from '@viewgate/views';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Scenario } from '../src/scenario.ts';
import { expectAudit, hopsOf } from './audits.ts';
import { contents, events, except, expected, letterList, MEND_A, MEND_B, range, SOURCE, STANDARD } from './graphs.ts';
import { relay } from './relay.ts';

const engines = await Promise.all([startClickHouse(), startClickHouse()]);
afterAll(() => Promise.all(engines.map((engine) => engine.stop())));

const ids = range(30);
const BAD = { x: [3, 5], y: [5, 20] };
const LETTERS = ['a_mv 3', 'a_mv 5', 'b_mv 20', 'b_mv 5'];
/** By the key `id` and the weights 2 and 1. */
const onEach = (all) => [all.filter((id) => id % 3 < 2), all.filter((id) => id % 3 === 2)];

/** Two shards, each behind a relay. `each` has what reads one of them. */
async function sharded(t, { sql = STANDARD, stream = { sharding_key: 'id' }, isPrepared = true } = {}) {
  const relays = await Promise.all(engines.map(({ url }) => relay(t, url)));
  const [east, west] = [
    { name: 'east', url: relays[0].url, weight: 2 },
    { name: 'west', url: relays[1].url },
  ];
  const s = await Scenario.create(t, {
    sql,
    partitions: 2,
    clickhouse: engines[0].url,
    isPrepared: false,
    stream: { block: { max_wait: '10s' }, ...stream },
    config: {
      kafka: { brokers: stackAddresses().brokers, group: uniqueName(), session_timeout: '2s' },
      clickhouse: { database: '$db', shards: [east, west] },
    },
  });
  const each = [s.db, await createDatabase(engines[1].url, s.db.name)].map((db) => {
    const column = async (query) => (await db.rows(query)).map((row) => Object.values(row)[0]);
    const run = (script) => db.sql(script.replaceAll('$db', db.name));
    return { sql: run, column, ids: (table) => column(`SELECT id FROM ${table} ORDER BY id`) };
  });
  await each[1].sql(sql);
  if (isPrepared) await s.prepare();
  const reshard = (shards) => s.configure({}, { clickhouse: { database: '$db', shards } });
  const everywhere = (read) => Promise.all(each.map(read));
  return { s, each, relays, east, west, reshard, everywhere };
}

const holdsOf = async (s) => (await s.withStream(readStatus)).holds;
const findingsOf = (s) =>
  s.withStream(
    async ({ cluster, stream }) => (await checkCluster(cluster, [{ table: stream.table, stream }])).findings,
  );

describe.concurrent('two shards', () => {
  test('poison rows get letters on their own shard, where audit finds them and replay returns them', async (t) => {
    const { s, each, east, west, reshard, everywhere } = await sharded(t);
    // One message has rows for both shards, and a bad one for each.
    await s.send([events([3, 4, 5], BAD), ...events(except(ids, 3, 4, 5), BAD)]);
    expect(await s.catchUp()).toBe(true);
    expect(await everywhere(contents)).toEqual(onEach(ids).map((own) => expected(own, BAD)));
    const letters = (await s.letters()).map(({ shard, view, items }) => `${shard} ${view.split('.')[1]} ${items}`);
    expect(letters.sort()).toEqual(['east a_mv 0', 'west a_mv 2', 'west b_mv 2', 'west b_mv undefined']);
    expect((await expectAudit(s)).src).toMatchObject({ expected: 30, actual: 30 });

    await each[0].sql(MEND_A + MEND_B);
    expect(await s.withStream((context) => dryRun(context, { filter: {} }))).toMatchObject({ replayed: 1, failed: 3 });
    await reshard([east, { ...west, name: 'renamed' }]);
    expect(await s.replay()).toMatchObject({ replayed: 1, orphaned: 3 });
    // The key would now send every one of those rows east.
    await each[1].sql(MEND_A + MEND_B);
    await reshard([{ ...west, weight: 0 }, east]);
    expect(await s.replay()).toMatchObject({ replayed: 3, failed: 0 });
    expect(await everywhere(contents)).toEqual(onEach(ids).map((own) => expected(own)));

    await each[1].sql('ALTER TABLE plain DELETE WHERE id = 2 SETTINGS mutations_sync = 1');
    await each[0].sql('ALTER TABLE src DELETE WHERE id = 0 SETTINGS mutations_sync = 1');
    const { src, plain_mv } = await hopsOf(s);
    expect(src.findings).toMatchObject([{ message: expect.stringContaining('lacks 1 of') }]);
    expect(plain_mv.findings).toContainEqual(
      expect.objectContaining({ message: expect.stringMatching(/^On the shard west/) }),
    );
  });

  test('a crash between two inserts is finished on the same shards, and held while the list differs', async (t) => {
    const { s, relays, east, west, reshard, everywhere } = await sharded(t);
    await s.send(events(ids, BAD));
    relays[1].meddle = ({ isInsert }) => (isInsert ? 'refuse' : undefined);
    await s.crashAt('run', 'insert-sent#1');
    relays[1].meddle = () => undefined;
    expect(await everywhere((shard) => shard.ids('src'))).toEqual([onEach(ids)[0], []]);

    const changes = [
      ['shards-changed', [{ ...east, weight: 1 }, west]],
      ['shards-changed', [east]],
      [
        'server-changed',
        [
          { ...east, url: west.url },
          { ...west, url: east.url },
        ],
      ],
    ];
    for (const [code, shards] of changes) {
      await reshard(shards);
      const gateway = await s.start();
      await eventually(() => expect(s.eventsOf('held').at(-1)?.hold.code).toBe(code));
      await gateway.stop();
      s.events.length = 0;
    }
    await reshard([east, west]);
    const gateway = await s.start();
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    await gateway.stop();
    expect(await everywhere(contents)).toEqual(onEach(ids).map((own) => expected(own, BAD)));
    expect(await letterList(s)).toEqual(LETTERS);
  });

  test('when the values of the key change under a block it holds, and a forced resend loses no row', async (t) => {
    const sql = `${SOURCE}CREATE TABLE homes (id UInt32, home UInt8) ENGINE = Join(ANY, LEFT, id);`;
    const { s, relays, everywhere } = await sharded(t, {
      sql,
      stream: { sharding_key: "id + joinGet('$db.homes', 'home', id)" },
    });
    await s.send(events(range(6)));
    relays[1].meddle = ({ isInsert }) => (isInsert ? 'refuse' : undefined);
    await s.crashAt('run', 'insert-sent#1');
    relays[1].meddle = () => undefined;
    await everywhere((shard) => shard.sql('INSERT INTO homes VALUES (2, 1)'));
    expect(await s.catchUp()).toBe(false);
    await s.withStream((context) => resumeStream(context, 'resend'));
    expect(await s.catchUp()).toBe(true);
    expect(await everywhere((shard) => shard.column('SELECT DISTINCT id FROM src ORDER BY id'))).toEqual([
      range(5),
      [5],
    ]);
  });

  test('without a key, each block goes whole to one shard, and to the same one after a lost reply', async (t) => {
    const { s, relays, everywhere } = await sharded(t, { sql: SOURCE, stream: { block: { max_rows: 2 } } });
    let inserts = 0;
    for (const each of relays)
      each.meddle = ({ isInsert }) => (isInsert && ++inserts % 12 === 1 ? 'lose-reply' : undefined);
    await s.send(events(range(80)));
    expect(await s.catchUp()).toBe(true);
    const found = await everywhere((shard) => shard.ids('src'));
    expect(found.flat().sort((a, b) => a - b)).toEqual(range(80));
    expect(found.map(({ length }) => length > 0 && length % 2 === 0)).toEqual([true, true]);
  });

  test.for(['small', 'wide', 'cityHash64(name, day)'])(
    'the key %s places rows as a Distributed table does',
    async (key, t) => {
      const columns = 'id UInt32, small Int8, wide Int64, name LowCardinality(String), day UInt16 DEFAULT id * 7';
      const sql = `CREATE TABLE src (${columns}) ENGINE = MergeTree ORDER BY id;`;
      // Several blocks, so that each shard works out the key of some.
      const stream = { sharding_key: key, block: { max_rows: 2 } };
      const { s, each, everywhere } = await sharded(t, { sql, stream });
      const rows = range(12).map((id) => ({
        id,
        small: id * 19 - 110,
        wide: (id - 7) * 1_000_000_007,
        name: `n${id}`,
      }));
      await s.send(rows);
      expect(await s.catchUp()).toBe(true);

      await each[0].sql(`CREATE TABLE dist (${columns}) ENGINE = Distributed(two_shards, $db, src, ${key});
                       SYSTEM STOP DISTRIBUTED SENDS dist;`);
      const placed = [[], []];
      for (const row of rows) {
        await each[0].sql(`INSERT INTO dist FORMAT JSONEachRow ${JSON.stringify(row)}`);
        const [first] = await each[0].column(`SELECT sum(data_files) FROM system.distribution_queue
                                            WHERE database = currentDatabase() AND data_path LIKE '%/shard1\\_%'`);
        placed[first > placed[0].length ? 0 : 1].push(row.id);
      }
      expect(placed.map(({ length }) => length > 0)).toEqual([true, true]);
      expect(await everywhere((shard) => shard.ids('src'))).toEqual(placed);
    },
  );

  test('a row on which the key throws is a letter, and `try` says where each row would go', async (t) => {
    const { s, everywhere } = await sharded(t, { sql: SOURCE, stream: { sharding_key: 'id + 0 * intDiv(1, x)' } });
    const messages = events(range(6), { x: [4] });
    const records = messages.map((message, offset) => {
      const value = Buffer.from(JSON.stringify(message));
      return { topic: s.topic, partition: 0, offset, timestamp: 0, key: null, headers: [], value };
    });
    const { rows, misses } = await s.withStream(({ pipeline }) => tryRecords(pipeline, records));
    expect(rows.map(({ values, shard }) => values.id + shard).sort()).toEqual([
      '0east',
      '1east',
      '2west',
      '3east',
      '5west',
    ]);
    expect(misses).toMatchObject([{ record: 4, stage: 'table' }]);

    await s.send(messages);
    expect(await s.catchUp()).toBe(true);
    expect(await letterList(s)).toEqual(['table 4']);
    expect(await s.replay()).toMatchObject({ failed: 1 });
    await s.configure({ sharding_key: 'id' });
    expect(await s.replay()).toMatchObject({ replayed: 1 });
    expect(await everywhere((shard) => shard.ids('src'))).toEqual(onEach(range(6)));
  });

  test('dedupe has one ledger for all shards, and finds it after they change places', async (t) => {
    const stream = { sharding_key: 'x', dedupe: { key: 'id' } };
    const { s, east, west, reshard, everywhere } = await sharded(t, { sql: SOURCE, stream });
    await s.send([
      { id: 1, x: 0 },
      { id: 2, x: 2 },
    ]);
    expect(await s.catchUp()).toBe(true);
    await reshard([west, east]);
    expect((await s.withStream((_, { streams }) => planPreparation(streams))).changes).toEqual([]);
    await s.send([
      { id: 1, x: 0 },
      { id: 2, x: 2 },
      { id: 3, x: 0 },
    ]);
    expect(await s.catchUp()).toBe(true);
    expect(await everywhere((shard) => shard.ids('src'))).toEqual([[1], [2, 3]]);
    await expectAudit(s);
  });

  test('prepare, check and status say what is wrong on which server, and a rebuild is refused', async (t) => {
    const { s, each, west } = await sharded(t, { sql: STANDARD, isPrepared: false });
    const { changes } = await s.withStream((_, { streams }) => planPreparation(streams));
    expect(changes.filter(({ description }) => description.endsWith(`-- at ${west.url}`))).toHaveLength(6);
    await s.prepare();
    const errors = async () => (await findingsOf(s)).filter(({ severity }) => severity === 'error');
    expect(await errors()).toEqual([]);

    for (const [key, problem] of [
      ['rand()', 'depends on rand'],
      ['toString(id)', 'must be an integer'],
      ['idd', 'UNKNOWN_IDENTIFIER'],
    ]) {
      await s.configure({ sharding_key: key });
      expect(await holdsOf(s)).toMatchObject([
        { code: 'sharding-key-invalid', message: expect.stringContaining(problem) },
      ]);
    }
    expect(await errors()).toMatchObject([{ rule: 'sharding-key-invalid' }]);
    await s.configure();

    await each[1].sql('DROP VIEW b_mv;\nALTER TABLE a RESET SETTING non_replicated_deduplication_window;');
    expect(await errors()).toMatchObject([
      { rule: 'shards-differ', message: expect.stringContaining('b_mv is on only one') },
      { rule: 'no-dedup-window', message: expect.stringContaining(`At ${west.url}`) },
    ]);
    expect(await holdsOf(s)).toMatchObject([
      { message: expect.stringMatching(/^On the shard west: .*no deduplication/) },
    ]);
    await s.prepare();
    await each[1].sql('ALTER TABLE src ADD COLUMN z UInt8');
    expect(await holdsOf(s)).toMatchObject([{ code: 'shards-differ' }]);

    const { exitCode, stderr } = await s.cli('backfill', 'a_mv', '--yes');
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('works on one server')]);
  });

  test('a Distributed table is refused with the config that writes its shards', async (t) => {
    const sql = `${SOURCE}CREATE TABLE dist AS src ENGINE = Distributed(two_shards, $db, src, cityHash64(id, 'a, b'));`;
    const s = await Scenario.create(t, { sql, clickhouse: engines[0].url, stream: { table: 'dist' } });
    const [{ fix }] = await holdsOf(s);
    const { port } = new URL(engines[0].url);
    expect(parse(fix.slice(fix.indexOf('\n')))).toEqual({
      clickhouse: {
        shards: [
          { url: [`http://127.0.0.1:${port}`], weight: 2 },
          { url: [`http://127.0.0.2:${port}`], weight: 1 },
        ],
      },
      table: `${s.db.name}.src`,
      sharding_key: "cityHash64(id, 'a, b')",
    });
  });
});

test('while a shard is down the stream waits and names it, and then catches up by itself', async (t) => {
  const { s, relays, everywhere } = await sharded(t, { stream: { sharding_key: 'id', block: { max_wait: '200ms' } } });
  relays[1].meddle = async ({ isInsert }) => {
    if (!isInsert) return;
    relays[1].meddle = () => undefined;
    await engines[1].kill();
  };
  await s.send(events(ids, BAD));
  await s.start();
  await eventually(() => expect(s.eventsOf('held').at(-1)?.hold.message).toMatch(/^On the shard west: No answer/));
  expect((await findingsOf(s))[0]).toMatchObject({ rule: 'server-unchecked', object: relays[1].url });
  await expect(hopsOf(s)).rejects.toThrow('No answer');

  await engines[1].restart();
  const whole = onEach(ids).map((own) => expected(own, BAD));
  await eventually(async () => expect(await everywhere(contents)).toEqual(whole));
  await eventually(async () => expect((await s.withStream(readStatus)).lag).toBe(0));
  expect(await letterList(s)).toEqual(LETTERS);
});
