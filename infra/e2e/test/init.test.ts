import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { planPreparation, readStatus } from '@viewgate/gateway';
import { stackAddresses } from '@viewgate/stack/testing';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { Scenario } from '../src/scenario.ts';

const { brokers, clickhouse, registry } = stackAddresses();
const rows = (from, to) => Array.from({ length: to - from }, (_, at) => ({ id: from + at, name: `n${from + at}` }));
const PULL = { stream_like_engine_allow_direct_select: 1 };

/** A scenario with no config yet. */
async function bare(t, sql, partitions = 1) {
  const s = await Scenario.create(t, { isPrepared: false, partitions });
  await rm(s.configFile);
  await s.sql(sql.replaceAll('$topic', s.topic).replaceAll('$brokers', brokers.join()));
  return s;
}

/** Gives the group a name that no other test has. */
async function init(s, ...args) {
  const { exitCode, stdout, stderr } = await s.cli('init', '--json', ...args);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  const text = await readFile(s.configFile, 'utf8');
  await writeFile(s.configFile, text.replace(/^kafka:\n(?! {2}group)/m, `kafka:\n  group: ${s.topic}\n`));
  return { ...JSON.parse(stdout), config: parse(text) };
}

const problemsOf = (s) =>
  s.withStream(async (_, { streams }) => (await planPreparation(streams)).problems.map(({ message }) => message));

describe.concurrent('viewgate init', () => {
  test('takes over from a Kafka engine table at its offsets, and not before it has stopped', async (t) => {
    const s = await bare(
      t,
      `CREATE TABLE hits (id UInt32, label String, at UInt64) ENGINE = MergeTree ORDER BY id;
       CREATE TABLE queue (id UInt32, name String) ENGINE = Kafka('$brokers', '$topic', '$db_old', 'JSONEachRow')
         SETTINGS kafka_commit_on_select = 1, kafka_flush_interval_ms = 200, kafka_poll_timeout_ms = 100`,
      2,
    );
    const select = 'SELECT id, name AS label, _offset AS at FROM queue';
    await s.send(rows(0, 6));
    // The embedded engine streams only when it is pulled.
    while ((await s.db.count('hits')) < 6) await s.db.sql(`INSERT INTO hits ${select}`, PULL);
    await s.sql(`CREATE MATERIALIZED VIEW feed TO hits AS ${select}`);

    const { config } = await init(s, '--clickhouse', clickhouse, '--from-table', `${s.db.name}.queue`);
    expect(config.streams.queue).toEqual({
      topic: s.topic,
      table: `${s.db.name}.hits`,
      columns: { label: { field: 'name' }, at: { kafka: 'offset' } },
      take_over: `${s.db.name}_old`,
      block: { max_wait: '200ms' },
    });
    expect(await problemsOf(s)).toEqual([expect.stringContaining('queue still feeds its views')]);
    await s.prepare();
    expect(await s.catchUp()).toBe(false);

    await s.sql('DETACH TABLE queue PERMANENTLY SYNC');
    await s.send(rows(6, 10));
    expect(await s.catchUp()).toBe(false);
    expect(s.eventsOf('held').map(({ hold }) => hold.code)).toEqual(['old-consumer-live', 'not-taken-over']);
    await s.prepare();
    expect(await s.catchUp()).toBe(true);
    expect(await s.db.rows('SELECT id, label, toUInt32(at) AS at FROM hits ORDER BY id')).toEqual(
      rows(0, 10).map(({ id, name }) => ({ id, label: name, at: id >> 1 })),
    );
  });

  test('views that compute keep their SQL, behind a Null table', async (t) => {
    const s = await bare(
      t,
      `CREATE TABLE queue (id UInt32, name String, twice ALIAS id * 2) ENGINE = Kafka SETTINGS kafka_broker_list = '$brokers',
         kafka_topic_list = '$topic', kafka_group_name = '$db', kafka_format = 'JSONEachRow', kafka_handle_error_mode = 'stream';
       CREATE TABLE odd (id UInt32, name String, topic String, trace String) ENGINE = MergeTree ORDER BY id;
       CREATE MATERIALIZED VIEW odd_mv TO odd AS
         SELECT *, _topic AS topic, _headers.value[1] AS trace FROM queue WHERE id % 2 = 1 AND _error = '';
       CREATE MATERIALIZED VIEW own ENGINE = MergeTree ORDER BY id AS SELECT q.twice AS id, _timestamp AS at FROM queue AS q`,
    );
    const { written } = await init(s, '--clickhouse', clickhouse, '--from-table', `${s.db.name}.queue`);
    await s.sql(`DETACH TABLE queue PERMANENTLY SYNC;\n${await readFile(written[0], 'utf8')}`);
    expect(await problemsOf(s)).toEqual([expect.stringContaining('has no offsets')]);
    await writeFile(s.configFile, (await readFile(s.configFile, 'utf8')).replace(/ *take_over.*\n/, ''));

    // Not too long ago, or Kafka's retention may remove the records first.
    const second = Math.floor(Date.now() / 1000) - 60;
    const headers = [{ key: Buffer.from('trace'), value: Buffer.from('abc') }];
    await s.sendMessages(
      rows(0, 2).map((row) => ({ value: Buffer.from(JSON.stringify(row)), headers, timestamp: second * 1000 })),
    );
    await s.prepare();
    expect(await s.catchUp()).toBe(true);
    expect(await s.db.rows('SELECT * FROM odd')).toEqual([{ id: 1, name: 'n1', topic: s.topic, trace: 'abc' }]);
    expect(await s.column('SELECT id + toUnixTimestamp(at) FROM own ORDER BY id')).toEqual([second, second + 2]);
  });

  test('a table that takes whole messages still does', async (t) => {
    const s = await bare(
      t,
      `CREATE TABLE queue (raw String) ENGINE = Kafka('$brokers', '$topic', '$db', JSONAsString);
       CREATE TABLE hits (id UInt32) ENGINE = MergeTree ORDER BY id;
       CREATE MATERIALIZED VIEW feed TO hits AS SELECT JSONExtractUInt(raw, 'id') AS id FROM queue`,
    );
    const { written } = await init(s, '--clickhouse', clickhouse, '--from-table', `${s.db.name}.queue`);
    await s.sql(`DETACH TABLE queue PERMANENTLY SYNC;\n${await readFile(written[0], 'utf8')}`);
    await writeFile(s.configFile, (await readFile(s.configFile, 'utf8')).replace(/ *take_over.*\n/, ''));
    await s.send(rows(1, 3));
    await s.prepare();
    await s.catchUp();
    expect(await s.ids('hits')).toEqual([1, 2]);
  });

  test("takes over from a connector's group once it has no members", async (t) => {
    const s = await bare(t, 'CREATE TABLE hits (id UInt32) ENGINE = MergeTree ORDER BY id');
    await s.send(rows(0, 5));
    const asWorker = {
      groupId: `connect-${s.topic}`,
      sessionTimeoutMs: 30_000,
      rebalanceTimeoutMs: 30_000,
      assign: async ([{ memberId }]) => new Map([[memberId, [{ topic: s.topic, partition: 0 }]]]),
    };
    const worker = s.kafka.groupMember(asWorker);
    const generation = await worker.join([s.topic]);
    const reach = (offset) => generation.commit([{ topic: s.topic, partition: 0, offset, metadata: '' }]);
    await reach(2);
    const { hostname, port } = new URL(clickhouse);
    const file = join(s.directory, 'sink.json');
    const config = {
      'connector.class': 'com.clickhouse.kafka.connect.ClickHouseSinkConnector',
      'topics.regex': `${s.topic}.*`,
      topic2TableMap: `${s.topic}=hits`,
      'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
      'value.converter.schemas.enable': false,
      ...{ hostname, port, database: s.db.name },
    };
    await writeFile(file, JSON.stringify({ name: s.topic, config: { ...config, dateTimeFormats: 'at=dd/MM' } }));
    expect(await s.cli('init', '--from-connect', file, '--brokers', brokers.join())).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(/Not converted:\n {2}dateTimeFormats.*Nothing was written/s),
    });
    await init(s, '--from-connect', file, '--brokers', brokers.join(), '--partial');
    expect(await readFile(s.configFile, 'utf8')).toContain('# Not converted: dateTimeFormats');
    expect(await problemsOf(s)).toEqual([expect.stringContaining('is still reading')]);

    await reach(3);
    await worker.leave();
    await s.prepare();
    expect(await s.catchUp()).toBe(true);
    expect(await s.ids('hits')).toEqual([3, 4]);

    await s.kafka.groupMember(asWorker).join([s.topic]);
    expect(await s.withStream(readStatus)).toMatchObject({ holds: [{ code: 'old-consumer-live' }] });
  });

  test('matches topics with tables, reads their format, and adds to a config', async (t) => {
    const s = await bare(
      t,
      'CREATE TABLE $topic (id UInt32) ENGINE = MergeTree ORDER BY id;\nCREATE TABLE other AS $topic',
    );
    const response = await fetch(`${registry}/subjects/${s.topic}-value/versions`, {
      method: 'POST',
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: JSON.stringify({ schema: '{"type":"record","name":"Hit","fields":[{"name":"id","type":"int"}]}' }),
    });
    const message = Buffer.of(0, 0, 0, 0, 0, 7 * 2);
    message.writeUInt32BE((await response.json()).id, 1);
    await s.send([message]);

    const servers = ['--brokers', brokers.join(), '--clickhouse', clickhouse, '--registry', registry];
    const first = await init(s, ...servers, '--database', s.db.name);
    const { config, next } = await init(s, `${s.topic}_2=${s.db.name}.other`);
    // A topic that is still to be made has nothing to try.
    expect([first.next[0], next[0]].map((step) => step.split(' ')[1])).toEqual(['try', 'prepare']);
    expect(config.streams).toEqual({
      [s.topic]: { topic: s.topic, table: `${s.db.name}.${s.topic}`, format: 'avro' },
      other: { topic: `${s.topic}_2`, table: `${s.db.name}.other` },
    });
    await s.prepare();
    await s.catchUp();
    expect(await s.ids(s.topic)).toEqual([7]);
  });
});
