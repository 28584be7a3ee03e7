import { once } from 'node:events';
import { connect } from 'node:net';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { createClient } from '@clickhouse/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CLICKHOUSE_VERSIONS, execute, type LocalClickHouse, startClickHouse } from '../src/index.ts';
import { eventually, freshDatabase, uniqueName } from '../src/testing.ts';

describe.each(CLICKHOUSE_VERSIONS)('the HTTP front of ClickHouse %s', (version) => {
  let server: LocalClickHouse;
  beforeAll(async () => {
    server = await startClickHouse({ version });
  }, 300_000);
  afterAll(() => server.stop());

  const post = (params: Record<string, string>, body: string | Buffer, headers = {}) =>
    fetch(`${server.url}/?${new URLSearchParams(params)}`, { method: 'POST', body, headers });
  const text = async (sql: string, params = {}) => (await execute(server.url, sql, params)).toString().trim();
  const withTable = async () => {
    const db = await freshDatabase(server.url);
    await db.sql('CREATE TABLE t (n UInt32, s String) ENGINE = MergeTree ORDER BY n');
    return db;
  };

  test('answers pings, and takes a query from the URL, the body or both', async () => {
    expect(await (await fetch(`${server.url}/ping`)).text()).toBe('Ok.\n');
    expect(await (await fetch(`${server.url}/?query=SELECT+version()`)).text()).toMatch(`${version}.`);
    expect(await (await post({ query: 'SELECT' }, '1 + 1;')).text()).toBe('2\n');
    expect(await text('SELECT {s:String} AS s', { param_s: "a\\tb'", default_format: 'JSONEachRow' })).toBe(
      '{"s":"a\\tb\'"}',
    );
  });

  test('takes a chunked Native block from the official client, and gives the same bytes back', async () => {
    const db = await withTable();
    const block = await execute(
      server.url,
      "SELECT toUInt32(number) AS n, concat('\\n\\n;', char(number)) AS s FROM numbers(1000) FORMAT Native",
    );
    const client = createClient({ url: server.url, database: db.name });
    const values = Readable.from([block.subarray(0, 100), block.subarray(100)], { objectMode: false });
    (
      await client.exec({ query: 'INSERT INTO t (n, s) SETTINGS max_threads = 1 FORMAT Native', values })
    ).stream.resume();
    await client.close();
    expect(await execute(server.url, 'SELECT * FROM t FORMAT Native', { database: db.name })).toEqual(block);
  });

  test('takes data after the statement, gzipped or not, and no data at all', async () => {
    const db = await withTable();
    await db.sql("INSERT INTO t VALUES (1, 'a; FORMAT b')");
    await db.sql('/* FORMAT CSV */ insert into `t` format JSONEachRow {"n":2}\n\n{"n":3}');
    await post({ database: db.name }, gzipSync('INSERT INTO t FORMAT TSV\n4\tx\n'), { 'Content-Encoding': 'gzip' });
    await db.sql('INSERT INTO t FORMAT Native');
    expect(await db.sql('SELECT groupArray(n) FROM (SELECT n FROM t ORDER BY n)')).toBe('[1,2,3,4]');
  });

  test.each([
    ['chunked', 'Transfer-Encoding: chunked\r\n\r\n4\r\n1\ta\n\r\n'],
    ['sized', 'Content-Length: 8\r\n\r\n1\ta\n'],
  ])('inserts nothing from a %s body that is cut off', async (_, rest) => {
    const db = await withTable();
    const socket = connect(Number(new URL(server.url).port), '127.0.0.1').resume();
    socket.end(`POST /?database=${db.name}&query=INSERT+INTO+t+FORMAT+TSV HTTP/1.1\r\n${rest}`);
    await once(socket, 'close');
    expect(await db.count('t')).toBe(0);
  });

  test.each([
    ['SELECT * FROM missing', {}, 404, 60, 'UNKNOWN_TABLE'],
    ['SELECT 1; SELECT 2', {}, 400, 62, 'SYNTAX_ERROR'],
    ['1 + 1', {}, 400, 62, 'SYNTAX_ERROR'],
    ['SELECT 1 + 1', { max_query_size: '10' }, 400, 62, 'SYNTAX_ERROR'],
    ["SELECT throwIf(1, '\\xff')", {}, 500, 395, 'FUNCTION_THROW_IF_VALUE_IS_NON_ZERO'],
    ["INSERT INTO FUNCTION null('n UInt8') FORMAT TSV\nx", {}, 400, 27, 'CANNOT_PARSE_INPUT_ASSERTION_FAILED'],
    ['SELECT 1', { no_such_setting: '1' }, 404, 115, 'UNKNOWN_SETTING'],
    ['SELECT 1', { database: 'missing' }, 404, 81, 'UNKNOWN_DATABASE'],
    ['SELECT 1', { password: 'wrong' }, 403, 516, 'AUTHENTICATION_FAILED'],
    ['SELECT 1', { session_id: 'new', session_check: '1' }, 500, 372, 'SESSION_NOT_FOUND'],
  ])('fails %j with %j as a server does', async (sql, params, status, code, name) => {
    const response = await post(params, sql);
    const body = await response.text();
    expect(body).toMatch(
      new RegExp(`^Code: ${code}\\. DB::Exception: (?!Code).*\\. \\(${name}\\) \\(version ${version}[^\n]*\\)\n$`, 's'),
    );
    expect(body).not.toContain('file/uri');
    expect([response.status, response.headers.get('X-ClickHouse-Exception-Code')]).toEqual([status, String(code)]);
  });

  test('DROP … SYNC returns', async () => {
    const db = await withTable();
    await db.sql('DROP TABLE t SYNC');
    expect(await db.sql('EXISTS t')).toBe('0');
  });

  test('a GET cannot write', async () => {
    const response = await fetch(`${server.url}/?query=CREATE+DATABASE+by_get`);
    expect(await response.text()).toContain('(READONLY)');
  });

  test('a session keeps its tables and SETs, but nothing from a URL', async () => {
    const db = await withTable();
    const session = { session_id: uniqueName() };
    const state =
      "SELECT currentDatabase(), getSetting('max_block_size'), getSetting('log_comment') = '', count() FROM x";
    await text('CREATE TEMPORARY TABLE x (n UInt8)', session);
    await text('SET max_block_size = 7', session);
    await text('INSERT INTO x FORMAT TSV\n1', session);
    const url = { database: db.name, max_block_size: 9, log_comment: "it's", param_p: 1 };
    expect(await text(state, { ...session, ...url })).toBe(`${db.name}\t9\t0\t1`);
    await expect(text('SELECT {p:UInt8}', session)).rejects.toThrow('UNKNOWN_QUERY_PARAMETER');
    await expect(text(state, { ...session, max_block_size: 5, no_such_setting: 1 })).rejects.toThrow('UNKNOWN_SETTING');
    expect(await text(state, { ...session, close_session: 1 })).toBe('default\t7\t1\t1');
    await expect(text(state, session)).rejects.toThrow('UNKNOWN_TABLE');
  });

  test('a session takes one request at a time, and ends when idle', async () => {
    const session = { session_id: uniqueName(), session_timeout: 0 };
    const slow = text('SELECT sleep(1)', session);
    await eventually(async () =>
      expect(await text("SELECT count() FROM system.processes WHERE query LIKE 'SELECT sleep%'")).toBe('1'),
    );
    await expect(text('SELECT 1', session)).rejects.toThrow('SESSION_IS_LOCKED');
    await slow;
    await eventually(() => expect(text('SELECT 1', { ...session, session_check: 1 })).rejects.toThrow('NOT_FOUND'));
  });

  test.runIf(version === '26.12')('logs queries, views and parts', async () => {
    const db = await withTable();
    await db.sql('CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY n AS SELECT n FROM t');
    await db.sql('INSERT INTO t FORMAT TSV\n1\ta', { log_comment: db.name });
    await db.sql('SYSTEM FLUSH LOGS');
    const insert = `(SELECT query_id FROM system.query_log WHERE log_comment = '${db.name}')`;
    expect(await db.count(`system.query_views_log WHERE initial_query_id IN ${insert}`)).toBe(1);
    expect(await db.count(`system.part_log WHERE query_id IN ${insert}`)).toBe(2);
  });

  test('comes back from kill -9 with its data', async () => {
    const db = await withTable();
    await db.sql("INSERT INTO t VALUES (1, 'a')");
    await server.kill();
    await expect(db.count('t')).rejects.toThrow('fetch failed');
    await server.restart();
    expect(await db.count('t')).toBe(1);
  });
});
