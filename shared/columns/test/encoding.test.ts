import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { allRows, createTable, decode, decoderFor, insert, load, shapeOf } from './harness.ts';

test.for(['UInt8', 'Nullable(UInt8) DEFAULT 1'])(
  'the server parses a large body with a %s as one chunk',
  async (type) => {
    const db = await freshDatabase();
    const engine = 'MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100';
    const table = await createTable(db, `id UInt32, v ${type}`, {}, engine);
    const message = JSON.stringify(Array.from({ length: 1000 }, (_, id) => (id % 2 ? { id } : { id, v: 2 })));
    const rows = (await decode(await decoderFor(table), Array(1100).fill(message))).tables[0]!;
    // A token covers the first chunk of both inserts, so any second chunk would be stored.
    await insert(db, rows, Uint32Array.of(0), { insert_deduplication_token: 'a' });
    await insert(db, rows, allRows(rows), { insert_deduplication_token: 'a' });
    expect([rows.count, await db.count(table.name)]).toEqual([1_100_000, 1]);
  },
);

test('a dictionary holds no value of a row that was left out or rejected', async () => {
  const db = await freshDatabase();
  const table = await createTable(db, 'code LowCardinality(String), n UInt8');
  await db.sql(
    `CREATE MATERIALIZED VIEW parsed (code UInt32) ENGINE = Memory AS SELECT toUInt32(code) AS code FROM ${table.name}`,
  );
  const messages = ['{"code":"2"}', '{"code":"bad","n":-1}', '{"code":"test"}', '{"code":"3"}'];
  const rows = (await decode(await decoderFor(table), messages)).tables[0]!;
  await insert(db, rows, Uint32Array.of(0, 2));
  expect(await db.sql('SELECT groupArray(code) FROM parsed')).toBe('[2,3]');
  expect(Buffer.concat(rows.encode(Uint32Array.of(0, 2)).body).includes('test')).toBe(false);
  expect(Buffer.concat(rows.encode(allRows(rows)).body).includes('bad')).toBe(false);
});

test.for([254, 255, 256, 65_535, 65_536])('a dictionary of %i values', async (size) => {
  const db = await freshDatabase();
  const table = await createTable(db, 'id UInt32, v LowCardinality(Nullable(String))');
  const message = JSON.stringify(Array.from({ length: size + 1 }, (_, id) => ({ id, v: id === 0 ? null : `${id}` })));
  await insert(db, (await decode(await decoderFor(table), [message])).tables[0]!);
  expect(await db.sql(`SELECT countIf(v = toString(id)), countIf(v IS NULL) FROM ${table.name}`)).toBe(`${size}\t1`);
});

test('bodies stay intact beside each other and beside the next block, and a released block leaves no trace', async () => {
  const decoder = await decoderFor(shapeOf({ a: 'Nullable(String)', b: 'Array(LowCardinality(String))' }));
  const first = ['{"a":"x","b":["p"]}', '{"b":["q"]}', '{"a":"z"}'];
  const block = await decode(decoder, first);
  const rows = block.tables[0]!;
  const body = rows.encode(allRows(rows)).body;
  const expected = Buffer.concat(body);
  rows.encode(Uint32Array.of(2, 1));
  const other = await decode(decoder, ['{"a":null,"b":["r","s"]}', '{"a":"long"}', '{"a":null}']);
  other.tables[0]!.encode(Uint32Array.of(0, 1));
  expect(Buffer.concat(body)).toEqual(expected);
  other.release();
  const again = (await decode(decoder, first)).tables[0]!;
  other.release();
  expect(Buffer.concat(again.encode(allRows(again)).body)).toEqual(expected);
});

test('likeness is equal for equal values, or for the same pattern', async () => {
  const decoder = await decoderFor(shapeOf({ s: 'String', d: 'LowCardinality(String)', n: 'Nullable(UInt32)' }));
  const values = [
    ['ab-12', 0],
    ['ab-12', 0],
    ['xyz-3', 7],
    ['12', null],
  ];
  const rows = (
    await decode(
      decoder,
      values.map(([s, n]) => JSON.stringify({ s, d: s, n })),
    )
  ).tables[0]!;
  const groups = (column: string, kind: 'value' | 'pattern') => {
    const hashes = [...rows.likeness(allRows(rows), column, kind)!];
    return hashes.map((hash) => hashes.indexOf(hash));
  };
  for (const column of ['s', 'd', 'n']) expect(groups(column, 'value')).toEqual([0, 0, 2, 3]);
  for (const column of ['s', 'd']) expect(groups(column, 'pattern')).toEqual([0, 0, 0, 3]);
  expect(rows.likeness(allRows(rows), 'other', 'value')).toBeUndefined();
});

test.for(['JSON', 'Dynamic'])('the server takes every odd document that a %s column accepts', async (type) => {
  const db = await freshDatabase();
  const table = await createTable(db, `v ${type}`, {}, 'MergeTree ORDER BY tuple()');
  const documents = [
    `${'{"a":['.repeat(12)}1${']}'.repeat(12)}`,
    `{"a":${'['.repeat(30)}1${']'.repeat(30)}}`,
    `${'{"a":'.repeat(120)}1${'}'.repeat(120)}`,
    `{${Array.from({ length: 2000 }, (_, i) => `"k${i}":1`)}}`,
    '{"\xff":"\xfe","a..b":1,".":2,"^`":[[],[null],[{}]],"c":[[{"d":1}],[null]],"e":-0}',
    `{"big":[${2n ** 200n},-1],"mixed":[[1],["x"],[[2]]]}`,
  ];
  for (const document of documents) {
    const block = await load(db, table, [Buffer.from(`{"v":${document}}`, 'latin1')]);
    expect(block.rejections).toEqual([]);
  }
  expect(await db.sql(`SELECT count() FROM ${table.name} WHERE toString(v) != ''`)).toBe(`${documents.length}`);
});
