import { randomUUID } from 'node:crypto';
import { planPreparation, readStatus } from '@viewgate/gateway';
import { createDatabase, dockerAnswers, startClickHouse, startReplicas } from '@viewgate/stack';
import { eventually, stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { checkCluster } from '@viewgate/views';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Scenario } from '../src/scenario.ts';
import { contents, events, expected, letterList, MEND_A, MEND_B, range, SOURCE, STANDARD, view } from './graphs.ts';
import { relay } from './relay.ts';

const hasDocker = process.env.VIEWGATE_DOCKER !== '0' && (await dockerAnswers());
const engine = await startClickHouse();
afterAll(() => engine.stop());

const ids = range(30);
const BAD = { x: [3, 9], y: [9, 20] };
const LETTERS = ['a_mv 3', 'a_mv 9', 'b_mv 20', 'b_mv 9'];
const holdsOf = async (s) => (await s.withStream(readStatus)).holds;
const listing = (relays) => ({ clickhouse: { database: '$db', url: relays.map(({ url }) => url) } });

/** The relay loses its reply to this insert, which the server has written, and answers nothing afterwards. */
function dieAt(front, insert) {
  let inserts = 0;
  front.meddle = ({ isInsert }) => {
    if (inserts >= insert) return 'refuse';
    return isInsert && ++inserts === insert ? 'lose-reply' : undefined;
  };
}

const sessionsOf = ({ requests }) => new Set(requests.flatMap(({ settings }) => settings.get('session_id') ?? []));

// Two addresses of one engine share its tokens, as replicas do. The relays only change the name of its tables' engines.
describe.concurrent('two ways to one engine', () => {
  const asShared = (reply) => reply.toString('latin1').replace(/("engine":")(\w*MergeTree)/g, '$1Shared$2');
  async function doubled(t, options = {}) {
    const kafka = { brokers: stackAddresses().brokers, group: uniqueName(), session_timeout: '2s' };
    const s = await Scenario.create(t, { sql: STANDARD, clickhouse: engine.url, config: { kafka }, ...options });
    const edit = (reply) => Buffer.from(asShared(reply), 'latin1');
    const relays = await Promise.all([0, 1].map(() => relay(t, engine.url, { edit })));
    await s.configure({}, listing(relays));
    return { s, relays };
  }

  test.for([1, 3])('the first dies at insert %i of a poisoned block, and the second finishes it', async (at, t) => {
    const { s, relays } = await doubled(t);
    dieAt(relays[0], at);
    await s.send(events(ids, BAD));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, BAD));
    expect(await letterList(s)).toEqual(LETTERS);
    expect(s.eventsOf('replica-changed')).toMatchObject([{ from: relays[0].url, to: relays[1].url }]);
    expect([...sessionsOf(relays[1])].filter((session) => sessionsOf(relays[0]).has(session))).toEqual([]);

    await s.sql(MEND_A + MEND_B);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('a replica whose views differ is not used, by a running gateway or by the next one', async (t) => {
    const { s, relays } = await doubled(t);
    const gateway = await s.start();
    await s.send(events([0]));
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    const { edit } = relays[1];
    relays[1].edit = (reply) => edit(Buffer.from(reply.toString().replaceAll('intDiv(10, y)', 'intDiv(11, y)')));
    expect(await holdsOf(s)).toMatchObject([{ code: 'replicas-differ' }]);

    dieAt(relays[0], 1);
    await s.send(events([1]));
    await eventually(() => expect(gateway.health.hold?.message).toContain('b_mv has another query on each'));
    await gateway.stop();
    const next = await s.start();
    await eventually(() => expect(next.health.hold?.code).toBe('server-changed'));
    expect(relays[1].requests.filter(({ isInsert }) => isInsert)).toEqual([]);

    relays[1].edit = edit;
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(2));
    expect(await contents(s)).toEqual(expected([0, 1]));
  });

  test('a view that looks up other data, and throws only after the failover, gets no letters for rows that it has', async (t) => {
    const sql = `${SOURCE}CREATE TABLE banned (id UInt32) ENGINE = Memory;
      ${view('v', 'SELECT id, throwIf(id IN (SELECT id FROM $db.banned)) AS v FROM src')}`;
    const { s, relays } = await doubled(t, { sql });
    dieAt(relays[0], 1);
    // The other replica has no log of what the first did.
    relays[1].meddle = async ({ body, settings }) => {
      if (relays[0].requests.some(({ isInsert }) => isInsert)) await s.sql('INSERT INTO banned VALUES (1)');
      return /query_log|part_log/.test(`${body} ${settings}`) ? [200, ''] : undefined;
    };
    const gateway = await s.start();
    await s.send(events([0, 1]));
    await eventually(() => expect(gateway.health.hold?.message).toContain('may differ between replicas'));
    expect([await s.ids('v'), await s.letters()]).toEqual([[0, 1], []]);
  });

  test('tables that are not replicated are refused by name', async (t) => {
    const { s, relays } = await doubled(t, { sql: SOURCE });
    for (const each of relays) each.edit = (reply) => reply;
    const refusal = { message: expect.stringContaining(`not replicated: ${s.db.name}.src (MergeTree)`) };
    expect(await holdsOf(s)).toMatchObject([{ code: 'not-replicated', ...refusal }]);
    expect((await s.withStream((_, { streams }) => planPreparation(streams))).problems).toMatchObject([refusal]);
  });
});

test('a Replicated table with no Keeper is found read-only, gets a ledger beside it, and needs fsync or a quorum', async (t) => {
  const sql = `ATTACH TABLE src UUID '${randomUUID()}' (id UInt32)
               ENGINE = ReplicatedMergeTree('/tables/$db/src', 'r1') ORDER BY id SETTINGS fsync_after_insert = 1`;
  const stream = { dedupe: { key: 'id' } };
  const s = await Scenario.create(t, { sql, stream, clickhouse: engine.url, isPrepared: false });
  const relays = await Promise.all([0, 1].map(() => relay(t, engine.url)));
  await s.configure({}, listing(relays));
  expect(await holdsOf(s)).toMatchObject([{ kind: 'passing', code: 'replica-read-only' }]);

  const { changes } = await s.withStream((_, { streams }) => planPreparation(streams));
  const ledger =
    /ReplicatedMergeTree\('\/tables\/\w+\/src_viewgate_ledger_\w+', 'r1'\).* SETTINGS fsync_after_insert = 1 /;
  expect(changes.filter(({ description }) => ledger.test(description))).toHaveLength(2);

  const unsynced = () =>
    s.withStream(async ({ cluster, stream }) => {
      const { findings } = await checkCluster(cluster, [{ table: stream.table, stream }]);
      return findings.flatMap(({ rule, message }) => (rule === 'no-fsync' ? message : []));
    });
  expect(await unsynced()).toEqual([
    expect.stringContaining('of fsync_part_directory and min_rows_to_fsync_after_merge.'),
  ]);
  await s.configure({ settings: { insert_quorum: 'auto' } }, listing(relays));
  expect(await unsynced()).toEqual([]);
});

describe.skipIf(!hasDocker)('Replicated tables on two servers (needs Docker)', () => {
  let replicas;
  beforeAll(async () => {
    replicas = await startReplicas();
    return replicas.stop;
  }, 300_000);

  /** Each server makes its own tables and views, so their UUIDs differ. */
  async function replicated(t, ddl, stream = {}) {
    const sql = ddl.replace(
      /CREATE TABLE (\w+) (.*) ENGINE = (\w*MergeTree)/g,
      "CREATE TABLE $1 $2 ENGINE = Replicated$3('/tables/$$db/$1', '{replica}')",
    );
    const relays = await Promise.all(replicas.urls.map((url) => relay(t, url)));
    const options = { sql, stream, clickhouse: replicas.urls[0], config: listing(relays), isPrepared: false };
    const s = await Scenario.create(t, options);
    const second = await createDatabase(replicas.urls[1], s.db.name);
    const onSecond = (script) => second.sql(script.replaceAll('$db', s.db.name));
    await onSecond(sql);
    await s.prepare();
    return { s, relays, onSecond };
  }

  test.for([1, 2, 3])('a poisoned block is exact when the first replica dies at insert %i', async (at, t) => {
    const { s, relays, onSecond } = await replicated(t, STANDARD, { settings: { insert_quorum: 2 } });
    dieAt(relays[0], at);
    await s.send(events(ids, BAD));
    expect(await s.catchUp()).toBe(true);
    expect(await contents(s)).toEqual(expected(ids, BAD));
    expect(await letterList(s)).toEqual(LETTERS);
    await Promise.all([s.sql(MEND_A + MEND_B), onSecond(MEND_A + MEND_B)]);
    await s.replay();
    expect(await contents(s)).toEqual(expected(ids));
  });

  test('an insert whose quorum times out is sent again and counts once', async (t) => {
    const settings = { insert_quorum: 2, insert_quorum_timeout: 200 };
    const { s, onSecond } = await replicated(t, SOURCE, { settings });
    await onSecond('SYSTEM STOP FETCHES src');
    await s.send(events(ids));
    await s.start();
    await eventually(() => expect(JSON.stringify(s.eventsOf('held'))).toContain('UNKNOWN_STATUS_OF_INSERT'));
    await onSecond('SYSTEM START FETCHES src');
    await eventually(() => expect(s.eventsOf('block-closed')).toHaveLength(1));
    expect(await s.ids('src')).toEqual(ids);
  });

  test('the other replica knows the keys that were written through the first', async (t) => {
    const { s, relays } = await replicated(t, SOURCE, { dedupe: { key: 'id' } });
    await s.send(events([1, 2]));
    expect(await s.catchUp()).toBe(true);
    dieAt(relays[0], 0);
    await s.send(events([2, 3]));
    expect(await s.catchUp()).toBe(true);
    await s.sql('SYSTEM SYNC REPLICA src');
    expect(await s.ids('src')).toEqual([1, 2, 3]);
  });

  test('a resend holds once the window has passed, though the replica has fetched none of the parts', async (t) => {
    const { s, relays, onSecond } = await replicated(
      t,
      SOURCE.replace(';', ' SETTINGS replicated_deduplication_window = 2;'),
    );
    await onSecond('SYSTEM STOP FETCHES src');
    relays[0].meddle = async ({ isInsert }) => {
      if (!isInsert) return;
      for (const id of range(5, 100)) await s.sql(`INSERT INTO src (id) VALUES (${id})`);
      dieAt(relays[0], 0);
      return 'lose-reply';
    };
    await s.send(events(ids));
    expect(await s.catchUp()).toBe(false);
    expect(s.eventsOf('held').at(-1).hold.code).toBe('window-passed');
  });
});
