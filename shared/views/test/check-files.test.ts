import { readdirSync, readFileSync } from 'node:fs';
import { Cluster } from '@viewgate/clickhouse';
import { parseConfig, type StreamEvent } from '@viewgate/core';
import { eventually, freshDatabase } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkFiles, checkTables, drawMermaid, drawTree } from '../src/check/index.ts';
import { CheckWatcher } from '../src/check/watch.ts';
import { splitStatements } from '../src/syntax/split.ts';
import { clickhouse, WINDOW } from './check-harness.ts';

const check = (database: string, ...texts: string[]) =>
  checkFiles(
    clickhouse,
    texts.map((text, at) => ({ path: `${at}.sql`, text })),
    { database },
  );

function streamOf(table: string, more = '') {
  const yaml = `{ kafka: { brokers: 'a:1' }, clickhouse: { url: 'http://a' }, streams: { s: { topic: t, table: ${table} ${more} } } }`;
  return parseConfig(yaml, 'viewgate.yaml', {}).streams.at(0) ?? expect.unreachable();
}

test.each(['infra/demo/parcels', 'infra/bench/speed'])('%s is sound, in any order', async (directory) => {
  const names = readdirSync(directory).filter((name) => name.endsWith('.sql') && name !== 'events.sql');
  const { graphs, findings } = await check(
    'shop',
    ...names.reverse().map((name) => readFileSync(`${directory}/${name}`, 'utf8')),
  );
  expect(graphs[0]?.graph.views.length).toBeGreaterThanOrEqual(3);
  expect(findings.filter(({ severity }) => severity !== 'info')).toEqual([]);
});

test('takes files as people write them, and leaves real tables alone', async () => {
  const db = await freshDatabase();
  await db.sql('CREATE TABLE src (kept UInt8) ENGINE = Memory;\nINSERT INTO src VALUES (1)');
  const views = `\uFEFF-- views; first\r\nUSE "my db";\r\n/* a /* nested; */ comment */\r
create materialized view if not exists mv on cluster '{cluster}' to dst definer = nobody sql security definer as\r
select e.k, e.v, dictGet('names', 'name', e.k) as name from ${db.name}.src e where s != ';' and k in ${db.name}.allowed`;
  const tables = `DROP TABLE IF EXISTS src SYNC; CREATE DATABASE IF NOT EXISTS "my db" ON CLUSTER c;
CREATE TABLE src ON CLUSTER c (ts DateTime, k UInt64, s String) ENGINE = ReplicatedMergeTree('/t/{shard}', '{replica}')
  ORDER BY k TTL ts + INTERVAL 1 DAY TO VOLUME 'cold' SETTINGS storage_policy = 'tiered';
ALTER TABLE src ON CLUSTER c ADD COLUMN v UInt32; TRUNCATE TABLE src; INSERT INTO src (k) VALUES (2);
CREATE TABLE allowed (k UInt64) ENGINE = Set;
CREATE TABLE "my db".old (k UInt64, v UInt8, name String) ENGINE = ReplicatedReplacingMergeTree('/x', 'r', v) ORDER BY k;
RENAME TABLE "my db".old TO "my db".dst;
CREATE DICTIONARY "my db".names (k UInt64, name String) PRIMARY KEY k SOURCE(HTTP(URL '${db.url}/none' FORMAT 'TSV')) LAYOUT(FLAT()) LIFETIME(1);
CREATE TABLE queue (k UInt64) ENGINE = Kafka; CREATE MATERIALIZED VIEW feed TO src AS SELECT k FROM queue;
CREATE VIEW far AS SELECT * FROM url('${db.url}/ping', 'TSV', 'a String');
CREATE TABLE also ENGINE = Memory AS SELECT 1 PARALLEL WITH DROP TABLE ${db.name}.src;
CREATE TABLE broken (k UInt8)\nENGINE MergeTree ORDR BY 'hunter2'`;
  const command = vi.spyOn(Object.getPrototypeOf(clickhouse), 'command');
  const { findings, graphs } = await check(db.name, views, tables);
  const made = command.mock.calls.flatMap(([sql]) => /^CREATE DATABASE `(\w+)`/.exec(String(sql))?.[1] ?? []);
  command.mockRestore();

  expect(
    findings.map(({ file, line, severity, rule, object }) => `${file}:${line} ${severity} ${rule} ${object}`),
  ).toEqual([
    '1.sql:13 error invalid-ddl 1.sql',
    '0.sql:4 error narrowing-cast my db.mv',
    `1.sql:10 warning unchecked ${db.name}.far`,
    '1.sql:4 info skipped 1.sql',
    `1.sql:9 info skipped ${db.name}.feed`,
    `1.sql:2 info no-fsync ${db.name}.src`,
  ]);
  expect(JSON.stringify(findings)).not.toMatch(/viewgate_check|hunter2/);
  expect(drawTree(graphs)).toEqual([
    `${db.name}.src (ReplicatedMergeTree): 2 writes an insert`,
    '└─ my db.mv → my db.dst (ReplicatedReplacingMergeTree)',
  ]);
  expect(await db.sql('SHOW TABLES')).toBe('src');
  expect(await db.rows('SELECT * FROM src')).toEqual([{ kept: 1 }]);
  expect(made).toHaveLength(2);
  expect((await db.sql('SHOW DATABASES')).split('\n').filter((name) => made.includes(name))).toEqual([]);
});

test('says how to mend a view that the server refuses', async () => {
  const { findings } = await check(
    'shop',
    `CREATE TABLE a (k UInt8) ENGINE = Null; CREATE TABLE b (n UInt8) ENGINE = Null;
     CREATE MATERIALIZED VIEW v TO b AS SELECT k FROM a; CREATE MATERIALIZED VIEW w TO b AS SELECT n FROM missing`,
  );
  expect(findings.map(({ rule, object }) => `${rule} ${object}`)).toEqual([
    'invalid-ddl shop.v',
    'invalid-ddl shop.w',
    'unmatched-column shop.v',
  ]);
});

test('names the state function that a column needs', async () => {
  const { findings } = await check(
    'shop',
    `CREATE TABLE a (k UInt8) ENGINE = Null; CREATE TABLE b (n AggregateFunction(uniq, UInt8)) ENGINE = Null;
     CREATE MATERIALIZED VIEW v TO b AS SELECT sumState(k) AS n FROM a`,
  );
  expect(findings.find(({ rule }) => rule === 'state-function')?.fix).toBe(
    'ALTER TABLE `shop`.`v` MODIFY QUERY SELECT uniqState(k) AS n FROM `shop`.`a`;',
  );
});

test('splits only at the semicolons between statements', () => {
  const part = fc.constantFrom(
    "'a;\\''",
    "''';'",
    '"b;"',
    '`c;`',
    '$x$;$x$',
    '/* ; /* ; */ */ x',
    '-- ;\r\nx',
    '# ;\nx',
  );
  const statement = fc.array(part).map((parts) => ['SELECT', ...parts].join(' '));
  fc.assert(
    fc.property(fc.array(statement), (texts) => {
      expect(splitStatements({ path: '', text: texts.join("; -- it's\n") }).map(({ text }) => text)).toEqual(texts);
    }),
    { seed: 1 },
  );
  expect(splitStatements({ path: '', text: "a;\n\nb 'c; d" })[1]).toMatchObject({ line: 3, isUnclosed: true });
});

test('draws topics and routes, with names as text', async () => {
  const db = await freshDatabase();
  await db.sql(`CREATE TABLE src (k UInt8) ENGINE = Null;\nCREATE TABLE dst (k UInt8) ENGINE = MergeTree ORDER BY k;
    CREATE MATERIALIZED VIEW \`v"]<b>\\n\` TO dst AS SELECT k FROM src`);
  const stream = streamOf(`${db.name}.src`, ', routes: [{ when: { field: k, equals: 0 }, drop: true }]');
  const { graphs } = await checkTables(clickhouse, [{ table: stream.table, stream }]);
  expect(drawTree(graphs).map((line) => line.replaceAll(db.name, 'db'))).toEqual([
    'stream s: topic t',
    '├─ the rest → db.src (Null): 1 write an insert',
    '│  └─ db.v"]<b>\\n → db.dst (MergeTree)',
    '└─ field k equals 0 → dropped',
  ]);
  expect(drawMermaid(graphs)).toContain(`  n3["${db.name}.v#34;#93;#60;b#62;#10;"]`);
});

test('a running stream hears each finding once, and asks nothing until it is due', async () => {
  const db = await freshDatabase();
  await db.sql(`CREATE TABLE src (k UInt32) ENGINE = MergeTree ORDER BY k ${WINDOW}`);
  const events: StreamEvent[] = [];
  let now = 0;
  const report = (event: StreamEvent) => void events.push(event);
  const yaml = `kafka: { brokers: 'k:1' }\nclickhouse: { url: '${db.url}' }\nstreams: { s: { topic: t, table: t } }`;
  const cluster = new Cluster(parseConfig(yaml, 'viewgate.yaml', {}).clickhouse);
  onTestFinished(() => cluster.close());
  const watcher = new CheckWatcher({ stream: streamOf(`${db.name}.src`), cluster, report }, () => now);
  await eventually(() => expect(events.at(-1)?.event).toBe('checked'));
  await db.sql('CREATE TABLE dst (k UInt8) ENGINE = Null;\nCREATE MATERIALIZED VIEW mv TO dst AS SELECT k FROM src');

  const closed = { event: 'block-closed', block: 'b', rows: 1, records: 1, ms: 1 } as const;
  const rows = vi.spyOn(Object.getPrototypeOf(clickhouse), 'rows');
  watcher.notice(closed);
  await db.sql('SELECT 1');
  expect(rows).not.toHaveBeenCalled();
  rows.mockRestore();
  now = 60_000;
  watcher.notice(closed);
  await eventually(() => expect(events.filter(({ event }) => event === 'checked')).toHaveLength(2));
  await watcher.stop();
  const told = events.flatMap((event) => (event.event === 'check-finding' ? event.finding.rule : []));
  expect(told.filter((rule) => rule !== 'altered-view')).toEqual(['no-fsync', 'narrowing-cast']);
});
