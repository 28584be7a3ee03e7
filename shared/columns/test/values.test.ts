import { readFileSync } from 'node:fs';
import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { SPELLINGS } from './cases/spellings.ts';
import { createTable, load } from './harness.ts';

const byType = new Map(Object.entries(SPELLINGS));
for (const line of readFileSync(new URL('cases/values.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')) {
  const { type, json, stored } = JSON.parse(line);
  byType.set(type, [...(byType.get(type) ?? []), [json, stored]]);
}

test.for([...byType])('%s', async ([type, cases]) => {
  const db = await freshDatabase();
  const table = await createTable(db, `id UInt32, v ${type}`);
  const block = await load(
    db,
    table,
    cases.map(([json], id) => `{"id":${id},"v":${json}}`),
  );
  const rows = await db.rows<{ id: number; stored: string }>(
    `SELECT id, if(isNull(v), 'NULL', toString(v)) AS stored FROM ${table.name}`,
  );
  const stored = new Map(rows.map((row) => [row.id, row.stored]));
  expect(cases.map(([json], id) => [json, stored.get(id) ?? null])).toEqual(cases);
  expect(block.rejections.map(({ record, column }) => [record, column])).toEqual(
    cases.flatMap(([, expected], id) => (expected === null ? [[id, 'v']] : [])),
  );
});

test('the first and last dates that databases use as markers are kept where the server holds them', async () => {
  const db = await freshDatabase();
  const wideDates = (await db.sql("SELECT toYear(toDate32('9999-12-31')) = 9999")) === '1';
  const table = await createTable(db, "day Date32, at DateTime64(6, 'UTC')", { wideDates });
  const times = ['0001-01-01 00:00:00.000000', '9999-12-31 23:59:59.999999'];
  const block = await load(
    db,
    table,
    times.map((time) => JSON.stringify({ day: time, at: time })),
  );
  const expected = wideDates ? times.map((at) => ({ day: at.slice(0, 10), at })) : [];
  expect(await db.rows(`SELECT * FROM ${table.name}`)).toEqual(expected);
  expect(block.rejections).toHaveLength(2 - expected.length);
});
