import { decodingSchema } from '@viewgate/core';
import { freshDatabase } from '@viewgate/stack/testing';
import { expect, test } from 'vitest';
import { createTable, decode, decoderFor, type Input, load, shapeOf } from './harness.ts';

async function stored(columns: string, config: object, inputs: Input[]) {
  const db = await freshDatabase();
  const table = await createTable(db, columns);
  const block = await load(db, table, inputs, config);
  const lines = await db.sql(`SELECT * FROM ${table.name}`, { default_format: 'JSONCompactEachRow' });
  const rows = lines ? lines.split('\n').map((line) => JSON.parse(line)) : [];
  return { rows, block, rejected: block.rejections.map(({ record, item, column }) => [record, item, column]) };
}

function header(key: string, value: string | null) {
  return { key: Buffer.from(key), value: value === null ? null : Buffer.from(value) };
}

test('the exact name wins over one that differs in case, and otherwise the last value', async () => {
  const { rows, rejected } = await stored('name String, n UInt8 DEFAULT 9', {}, [
    '{"NAME":"a"}',
    '{"Name":"a","name":"b","NAME":"c"}',
    '{"n":300,"n":1,"n\\u0061me":"d"}',
    '{"n":null,"n":2}',
    '{"n":2,"n":null}',
  ]);
  expect([rows, rejected]).toEqual([
    [
      ['a', 9],
      ['b', 9],
      ['d', 1],
      ['', 2],
      ['', 9],
    ],
    [],
  ]);
});

test('paths, other names, units and required fields', async () => {
  const columns = {
    id: { field: 'user.id', required: true },
    who: 'user',
    odd: { field: ['a.b', 'c'] },
    at: { field: 'ms', unit: 'ms' },
    copy: 'ms',
  };
  const { rows, rejected, block } = await stored(
    "id UInt8, who String, odd UInt8, at DateTime('UTC'), copy UInt32, `geo.city` String",
    { columns },
    [
      '{"user":{"id":1},"a.b":{"c":2},"ms":5000,"geo":{"city":"x","zip":1}}',
      '{"user.id":2,"geo.city":"y"}',
      '{"user":{"id":null}}',
      '{"id":3,"ms":1}',
    ],
  );
  expect(rows).toEqual([
    [1, '{"id":1}', 2, '1970-01-01 00:00:05', 5000, 'x'],
    [2, '', 0, '1970-01-01 00:00:00', 0, 'y'],
  ]);
  expect(rejected).toEqual([
    [2, 0, 'id'],
    [3, 0, 'id'],
  ]);
  expect([...block.counts.unknownFields.keys()].sort()).toEqual(['geo.zip', 'id']);
});

test("Kafka's metadata and the raw message", async () => {
  const kafka = ['topic', 'partition', 'offset', 'timestamp', 'key', 'headers', 'value'];
  const columns = {
    ...Object.fromEntries(kafka.map((name) => [name, { kafka: name }])),
    trace: { header: 't' },
    pairs: { kafka: 'headers' },
  };
  const { rows } = await stored(
    `topic String, partition UInt8, offset UInt32, timestamp DateTime64(3, 'UTC'), key Nullable(UInt8),
     headers Map(String, String), value String, trace UInt8 DEFAULT 9, pairs Array(Tuple(String, Nullable(String)))`,
    { columns },
    [
      { key: Buffer.from('7'), value: Buffer.from(' {"x": 1}\n'), headers: [header('t', '4'), header('u', null)] },
      '[{"y":1}, {}]',
    ],
  );
  const common = (offset: number) => ['events', 3, offset, '2027-03-04 10:20:30.456'];
  expect(rows).toEqual([
    [
      ...common(0),
      7,
      { t: '4', u: '' },
      ' {"x": 1}\n',
      4,
      [
        ['t', '4'],
        ['u', null],
      ],
    ],
    [...common(1), null, {}, '{"y":1}', 9, []],
    [...common(1), null, {}, '{}', 9, []],
  ]);
});

test('explode makes a row of each element, whose fields win over those around it', async () => {
  const { rows, rejected, block } = await stored(
    'order_id UInt8, id UInt8, sku String, shop String',
    { explode: 'cart.items', columns: { order_id: 'id' } },
    [
      '{"cart":{"items":[{"id":1,"sku":"a"},{"id":300},{"sku":"c","shop":"own"}]},"id":7,"shop":"s"}',
      '{"id":8,"cart":{"items":[]}}',
      '{"id":9}',
      '[{"id":1,"cart":{"items":[{"id":2}]}},x',
    ],
  );
  expect(rows).toEqual([
    [7, 1, 'a', 's'],
    [7, 7, 'c', 'own'],
  ]);
  expect(rejected).toEqual([
    [0, 1, 'id'],
    [2, 0, undefined],
    [3, undefined, undefined],
  ]);
  expect([block.tables[0]!.itemOf(1), block.counts.dropped, block.counts.unknownFields.size]).toEqual([2, 1, 0]);
});

test('explode refuses to repeat large fields past the limit', async () => {
  const message = JSON.stringify({ note: 'x'.repeat(100_000), tags: Array(100_000).fill(1) });
  const block = await decode(await decoderFor(shapeOf({ note: 'String', tags: 'UInt8' }), { explode: 'tags' }), [
    message,
    '{"tags":[1,2]}',
  ]);
  expect([block.tables[0]!.count, block.rejections[0]!.message]).toEqual([2, expect.stringContaining('rows_size')]);
});

test('Debezium envelopes give the row, its version and a delete marker', async () => {
  const { rows, rejected, block } = await stored(
    'id UInt8, name String, version UInt32, gone Bool',
    { envelope: 'debezium', columns: { version: { envelope: 'source.lsn' }, gone: { deleted: true } } },
    [
      '{"before":null,"after":{"id":1,"name":"a"},"source":{"lsn":10},"op":"c"}',
      '{"schema":{},"payload":{"op":"u","before":{"id":1,"name":"a"},"after":{"id":1,"name":"b"},"source":{"lsn":11}}}',
      '{"before":{"id":1},"after":null,"source":{"lsn":12},"op":"d"}',
      null,
      '{"op":"t"}',
      '{"id":1}',
      '{"op":"d","before":null}',
    ],
  );
  expect(rows).toEqual([
    [1, 'a', 10, false],
    [1, 'b', 11, false],
    [1, '', 12, true],
  ]);
  expect([rejected.map(([record]) => record), block.counts.tombstones]).toEqual([[4, 5, 6], 1]);
});

test('a tombstone is a delete of its key, or a letter, if so configured', async () => {
  const gone = { deleted: true };
  const inputs = (key: string) => [
    { key: Buffer.from(key), value: Buffer.from('{"id":1,"n":5}') },
    { key: Buffer.from(key) },
    null,
  ];
  const table = 'id UInt8, n UInt8, gone UInt8';
  const expected = {
    rows: [
      [1, 5, 0],
      [1, 0, 1],
    ],
    rejected: [[2, undefined, undefined]],
  };
  expect(await stored(table, { tombstones: 'delete', columns: { gone } }, inputs('{"id":1}'))).toMatchObject(expected);
  expect(
    await stored(table, { tombstones: 'delete', columns: { gone, id: { kafka: 'key' } } }, inputs('1')),
  ).toMatchObject(expected);
  expect((await stored(table, { tombstones: 'dead_letter' }, inputs('1'))).rejected).toHaveLength(2);
});

test.for<[object, RegExp]>([
  [{ columns: { nmae: 'x' } }, /nmae.*did you mean "name"/],
  [{ columns: { name: { envelope: 'op' } } }, /name.*envelope/],
  [{ envelope: 'debezium' }, /no column of db.t marks them/],
  [{ tombstones: 'delete' }, /no column of db.t marks them/],
])('%j is a setup fault', async ([config, message]) => {
  await expect(decoderFor(shapeOf({ name: 'String' }), config)).rejects.toMatchObject({
    kind: 'setup',
    message: expect.stringMatching(message),
  });
});

test.for([
  { columns: { a: { field: 'x', kafka: 'key' } } },
  { routes: [{ when: { field: 'a' }, table: 't' }] },
  { routes: [{ when: { field: 'a', equals: 1 } }] },
  { routes: [{ when: { field: 'a', equals: 2 ** 60 }, drop: true }] },
  { dedupe: { key: 'a', header: 'b' } },
])('the config %j is refused', (config) => {
  expect(decodingSchema.safeParse(config).success).toBe(false);
});
