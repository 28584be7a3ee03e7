import { stackAddresses } from '@viewgate/stack/testing';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { ClickHouse, classify, quoteName, quoteString, replaceTable, SERVER_ERRORS, tokenize } from '../src/index.ts';

const clickhouse = ClickHouse.connect({
  url: stackAddresses().clickhouse,
  database: 'default',
  request_timeout: 30_000,
});
afterAll(() => clickhouse.close());

const awkward = fc.string({ unit: fc.constantFrom(...'a.\'`"\\ \n\t-/*é%{}'), minLength: 1 });

test('quoted text stays text, to the server and to the tokenizer of what the server formats', async () => {
  for (const text of fc.sample(awkward, { seed: 1, numRuns: 60 })) {
    const select = `SELECT ${quoteString(text)} AS ${quoteName(`c${text}`)}`;
    expect(await clickhouse.rows(select)).toEqual([{ [`c${text}`]: text }]);
    const [{ formatted }] = await clickhouse.rows(`SELECT formatQuerySingleLine(${quoteString(select)}) AS formatted`);
    expect(tokenize(formatted).map((token) => token.text)).toEqual(['SELECT', text, 'AS', `c${text}`]);
  }
});

test.each([
  ['SELECT x FROM d.src', 'SELECT x FROM T AS `src`'],
  ['SELECT d.src.x FROM d.src AS a INNER JOIN d.src ON 1', 'SELECT `src`.x FROM T AS a INNER JOIN T AS `src` ON 1'],
  ["SELECT 'FROM d.src' FROM d.src2 WHERE x IN (d.src)", "SELECT 'FROM d.src' FROM d.src2 WHERE x IN (T)"],
  ['SELECT e.d.src FROM e.src', 'SELECT e.d.src FROM e.src'],
])('%s reads the copy as %s', (select, replaced) => {
  expect(replaceTable(select, { database: 'd', table: 'src' }, 'T')).toBe(replaced);
});

test('every code in the error table has the name that the server gives it, and one class', async () => {
  const entries = Object.values(SERVER_ERRORS).flatMap(Object.entries);
  const codes = entries.map(([, code]) => code);
  const [{ names }] = await clickhouse.rows('SELECT arrayMap(errorCodeToName, {codes:Array(Int32)}) AS names', {
    codes,
  });
  expect(names).toEqual(entries.map(([name]) => name));
  expect(new Set(codes).size).toBe(codes.length);
});

test.each([
  ["toUInt32('')", 'data'],
  ["toDate('soon')", 'data'],
  ["toDateTime('soon')", 'data'],
  ["parseDateTimeBestEffort('soon')", 'data'],
  ["toUUID('x')", 'data'],
  ["toIPv4('x')", 'data'],
  ["toBool('x')", 'data'],
  ["toDecimal32('99999999999', 2)", 'data'],
  ["CAST('c' AS Enum8('a' = 1))", 'data'],
  ["CAST('[1,' AS Array(UInt8))", 'data'],
  ["toFixedString('abc', 2)", 'data'],
  ["base64Decode('!')", 'data'],
  ["CAST('{' AS JSON)", 'data'],
  ["accurateCast(300, 'UInt8')", 'data'],
  ['arrayMap((a, b) -> a, [1], [1, 2])', 'data'],
  ["dictGet('nowhere.nothing', 'a', 1)", 'setup'],
  ['* FROM nowhere.nothing', 'setup'],
  ['range(100000000) SETTINGS max_memory_usage = 1000000', 'passing'],
])('SELECT %s is a %s error', async (expression, errorClass) => {
  await expect(clickhouse.rows(`SELECT ${expression}`)).rejects.toMatchObject({ errorClass });
});

test('too many parts passes; too many partitions and unknown codes do not', () => {
  expect(classify(252, 'Too many parts (3000) in table')).toBe('passing');
  expect(classify(252, 'Too many partitions for single INSERT block (more than 100)')).toBe('setup');
  expect(classify(987_654, '')).toBe('setup');
});
