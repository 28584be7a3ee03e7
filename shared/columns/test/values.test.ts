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
