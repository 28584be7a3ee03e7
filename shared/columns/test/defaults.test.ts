import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { createTable, decode, decoderFor, insert, load, shapeOf } from './harness.ts';

test.for([
  ['UInt8 DEFAULT id + 10', '5', 'Native', ['5', '11', '12']],
  ["LowCardinality(String) DEFAULT 'none'", '"a"', 'Native', ['a', 'none', 'none']],
  ['LowCardinality(UInt32) DEFAULT 9', '5', 'Native', ['5', '9', '9']],
  ["Enum8('a' = 1, 'b' = 2) DEFAULT 'b'", '"a"', 'Native', ['a', 'b', 'b']],
  ['SimpleAggregateFunction(max, UInt8) DEFAULT 9', '5', 'Native', ['5', '9', '9']],
  ['Array(UInt8) DEFAULT []', '[5]', 'Native', ['[5]', '[]', '[]']],
  ['Nullable(UInt8) DEFAULT 7', '5', 'RowBinaryWithDefaults', ['5', '7', 'NULL']],
  ["LowCardinality(Nullable(String)) DEFAULT 'x'", '"a"', 'RowBinaryWithDefaults', ['a', 'x', 'NULL']],
  ['Array(UInt32) DEFAULT [id]', '[]', 'RowBinaryWithDefaults', ['[]', '[1]', '[2]']],
  ["Map(String, UInt8) DEFAULT map('k', 1)", '{}', 'RowBinaryWithDefaults', ['{}', "{'k':1}", "{'k':1}"]],
  ['Tuple(a UInt8, b UInt8) DEFAULT (1, 2)', '[0,0]', 'RowBinaryWithDefaults', ['(0,0)', '(1,2)', '(1,2)']],
  [`JSON DEFAULT '{"a":1}'`, '{}', 'RowBinaryWithDefaults', ['{}', '{"a":1}', '{"a":1}']],
  ['Dynamic DEFAULT 3', '"a"', 'RowBinaryWithDefaults', ['a', '3', 'NULL']],
] as const)('%s given, missing and null in one block', async ([type, json, format, expected]) => {
  const db = await freshDatabase();
  const table = await createTable(db, `id UInt32, v ${type}`);
  const block = await load(db, table, [`{"id":0,"v":${json}}`, '{"id":1}', '{"id":2,"v":null}']);
  const rows = block.tables[0]!;
  await insert(db, rows, Uint32Array.of(1));
  const stored = await db.rows<{ v: string }>(
    `SELECT if(isNull(t.v), 'NULL', toString(t.v)) v FROM ${table.name} t ORDER BY id`,
  );
  expect(stored.map(({ v }) => v)).toEqual([expected[0], expected[1], expected[1], expected[2]]);
  expect(rows.encode(Uint32Array.of(0, 1, 2)).format).toBe(format);
});

test.for(['', ', n Nullable(UInt8) DEFAULT 1'])(
  'MATERIALIZED, ALIAS and EPHEMERAL are as in a plain INSERT%s',
  async (extra) => {
    const db = await freshDatabase();
    const table = await createTable(
      db,
      `id UInt8, raw String EPHEMERAL 'ff', hex String DEFAULT upper(raw), twice UInt16 MATERIALIZED id * 2, next ALIAS id + 1${extra}`,
    );
    const block = await load(db, table, [
      '{"id":1,"raw":"ab","twice":9,"next":9,"n":2}',
      '{"id":2}',
      '{"id":3,"hex":"own"}',
    ]);
    await insert(db, block.tables[0]!, Uint32Array.of(1));
    expect(await db.sql(`SELECT id, hex, twice, next FROM ${table.name} ORDER BY id`)).toBe(
      '1\tAB\t2\t2\n2\tFF\t4\t3\n2\tFF\t4\t3\n3\town\t6\t4',
    );
  },
);

test('clock columns hold the time of the block, as precise as their expressions', async () => {
  const db = await freshDatabase();
  const table = await createTable(
    db,
    `id UInt8, a DateTime64(3, 'UTC') DEFAULT now64(), b DateTime64(3, 'UTC') MATERIALIZED now(), c Date DEFAULT today()`,
    { clockColumns: ['a', 'b', 'c'], retentionColumns: ['a'], serverTimezone: 'Pacific/Kiritimati' },
  );
  await load(db, table, ['{"id":1,"b":0}', '{"id":2,"a":"2020-01-01","c":null}']);
  expect(await db.sql(`SELECT a, b, c FROM ${table.name} ORDER BY id`)).toBe(
    '2027-03-04 10:20:30.456\t2027-03-04 10:20:30.000\t2027-03-05\n2020-01-01 00:00:00.000\t2027-03-04 10:20:30.000\t2027-03-05',
  );
});

test('a missing time that retention reads is a letter, and other gaps are counted', async () => {
  const shape = shapeOf({ ts: 'DateTime', id: 'UInt8', note: 'String' }, { retentionColumns: ['ts', 'id'] });
  const block = await decode(await decoderFor(shape), [
    '{"id":1}',
    '{"ts":null,"id":1}',
    '{"ts":5,"x":1}',
    '{"ts":5,"id":1,"x":2}',
    '{"y":1}',
    '{}',
  ]);
  expect(block.rejections.map(({ record, column }) => [record, column])).toEqual([
    [0, 'ts'],
    [1, 'ts'],
    [4, undefined],
    [5, undefined],
  ]);
  expect(Object.fromEntries(block.counts.missingColumns)).toEqual({ id: 1, note: 2 });
  expect(Object.fromEntries(block.counts.unknownFields)).toEqual({ x: 2, y: 1 });
});

test('the names of unknown fields are bounded, and their total is kept', async () => {
  const messages = Array.from({ length: 5000 }, (_, i) => `{"id":1,"junk${i}":1}`);
  const { counts } = await decode(await decoderFor(shapeOf({ id: 'UInt8' })), messages);
  expect(counts.unknownFields.size).toBe(101);
  expect([...counts.unknownFields.values()].reduce((sum, count) => sum + count)).toBe(5000);
});

test('a type that cannot be filled is refused by name, unless the server fills it', async () => {
  const shape = shapeOf({ id: 'UInt8', state: 'AggregateFunction(uniq, UInt64)' });
  await expect(decoderFor(shape)).rejects.toMatchObject({
    kind: 'setup',
    message: expect.stringMatching(/state.*AggregateFunction/),
  });
  const columns = [
    shape.columns[0]!,
    { ...shape.columns[1]!, defaultKind: 'DEFAULT' as const, defaultExpression: 'f(id)' },
  ];
  const block = await decode(await decoderFor({ ...shape, columns }), ['{"id":1}']);
  expect(block.tables[0]!.encode(Uint32Array.of(0)).columns).toEqual(['id']);
});

test.for([1, 0])('Nested, with flatten_nested = %i', async (flatten) => {
  const db = await freshDatabase();
  const table = await createTable(db, 'id UInt8, n Nested(a UInt8, b String)', {}, 'MergeTree ORDER BY id', {
    flatten_nested: flatten,
  });
  const dotted = ['{"id":5,"n.a":[1],"n.b":["x"]}', '{"id":6,"n":{"a":[1,2]}}', '{"id":7,"n.a":[1],"n.b":[]}'];
  const block = await load(db, table, [
    '{"id":1,"n":[{"a":1,"b":"x"},{"B":"y","z":0},null]}',
    '{"id":2}',
    '{"id":3,"n":[{"b":"x"},{"a":300}]}',
    '{"id":4,"n":5}',
    ...(flatten ? dotted : []),
  ]);
  const expected = [
    "1\t[1,0,0]\t['x','y','']",
    '2\t[]\t[]',
    ...(flatten ? ["5\t[1]\t['x']", "6\t[1,2]\t['','']"] : []),
  ];
  expect(await db.sql(`SELECT id, n.a, n.b FROM ${table.name} ORDER BY id`)).toBe(expected.join('\n'));
  expect(block.rejections.map(({ record }) => record)).toEqual(flatten ? [2, 3, 6] : [2, 3]);
});
