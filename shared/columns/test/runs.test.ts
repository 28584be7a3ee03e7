import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allRows, cursorOver, decode, decoderFor, shapeOf } from './decoding.ts';

const column = (name: string, type: string, defaultExpression = '') =>
  ({ name, type, defaultKind: defaultExpression ? 'DEFAULT' : '', defaultExpression }) as const;
const SHAPE = shapeOf(
  {},
  {
    clockColumns: ['seen'],
    columns: [
      column('id', 'UInt16'),
      column('long', 'Nullable(Int64)'),
      column('ratio', 'Float32'),
      column('price', 'Decimal(9, 2)', '7'),
      column('at', "DateTime64(3, 'Europe/Madrid')"),
      column('seen', 'DateTime', 'now()'),
      column('text', 'String'),
      column('a_rather_long_column_name', 'LowCardinality(Nullable(String))'),
      column('geo.city', 'LowCardinality(String)'),
      column('n.a', 'Array(UInt8)'),
      column('n.b', 'Array(String)'),
      column('offset', 'UInt64'),
      column('exact', 'Float64'),
      column('whole', 'DateTime'),
    ],
  },
);
const OTHER = shapeOf({ id: 'UInt8', long: 'Int32', text: 'String', ratio: 'Float64' }, { name: 'db.other' });
const ROUTES = [
  { when: { field: 'id', equals: 0 }, drop: true },
  { when: { field: 'geo.city', prefix: 'Os' }, table: 'db.other' },
  { when: { field: 'text', one_of: ['abc', ''] }, table: 'db.other' },
];
const CONFIGS = [
  {},
  { dedupe: { key: 'text' }, columns: { id: { required: true }, offset: { kafka: 'offset' } } },
  { dedupe: { key: ['long', 'ratio', 'geo.city', 'ID'] } },
  { columns: { long: { field: 'id' } }, limits: { message_size: '200b' } },
  { routes: ROUTES },
  { routes: ROUTES, dedupe: { key: 'text' }, columns: { id: { required: true } } },
];
/** Each member's usual values, and after them odd or bad ones. */
const MEMBERS: Record<string, [string[], string[]]> = {
  id: [
    ['0', '7', '65535'],
    ['65536', '-1', '"8"', 'null', '1.0', '01', ''],
  ],
  long: [
    ['-5', '123456789', '1772000000123', 'null'],
    ['9223372036854775807', '9223372036854775808', '-0', '1e3'],
  ],
  ratio: [
    ['0.1', '-12.5', '3', '0.30000000000000004', '16777217', '16777217.000000000001', '1e-45', '-0.0'],
    ['1e300', '"nan"', '1.', 'true'],
  ],
  price: [
    ['10.25', '3', '-0.5', '1.005', '1e2', '0.12345678901234567'],
    ['10000000.00', 'null', '"x"'],
  ],
  at: [
    [
      '"2027-03-04T10:00:00.5Z"',
      '"2027-03-04 23:59:59"',
      '"2027-03-05T00:00:00+01:00"',
      '1772000000',
      '1772000000123456',
      '-100000000000001',
    ],
    ['"2027-03-04T24:00:00Z"', '"2027-03-04T10:60:00Z"', '"2027-02-30T10:00:00Z"', '"2027-03-28 02:30:00"'],
  ],
  exact: [
    ['9.886549174171373e-8', '27798.42272336158', '4503599627370497.5', '5000000000', '1e-300'],
    ['1e999', '1e'],
  ],
  whole: [
    ['0', '4294967295', '1772000000999'],
    ['-1', '4294967296'],
  ],
  seen: [['null', '"2027-01-01T00:00:00Z"'], ['"never"']],
  text: [
    ['""', '"abc"', `"${'long '.repeat(22)}"`, '"a\\n\\u00e9"'],
    ['{"k":[1]}', '12', '"open'],
  ],
  a_rather_long_column_name: [['"US"', '"a longer value"', 'null'], ['false']],
  a_rather_lung_column_name: [['1'], ['{"deep":{}}']],
  geo: [['{"city":"Oslo"}', '{"town":1}', '{}'], ['7']],
  'geo.city': [['"Rome"'], ['null']],
  n: [
    ['[{"a":1,"b":"x"}]', '[]'],
    ['[{"a":300}]', '[{"a":1}]'],
  ],
  ID: [['9'], ['70000']],
};

const member = (name: string) => {
  const [usual, odd] = MEMBERS[name]!;
  const value = fc.oneof({ weight: 40, arbitrary: fc.constantFrom(...usual) }, fc.constantFrom(...odd));
  return fc.oneof({ weight: 12, arbitrary: value.map((text) => [`"${name}":${text}`]) }, fc.constant([]));
};
const batches = fc.shuffledSubarray(Object.keys(MEMBERS), { minLength: 1 }).chain((names) => {
  const members = fc.tuple(...names.map(member)).map((lists) => lists.flat());
  const event = members.map((list) => `{${list}}`);
  const odd = fc.oneof(
    members.map((list) => `{ ${list.toReversed().join(' ,\n ')} }\n`),
    members.map((list) => `{${[...list, ...list.slice(0, 1)]}}`),
    event.map((text) => `${text}\n${text}`),
    fc.constantFrom(null, '', '7', '{,"id":1}', '{"id":'),
  );
  return fc.array(fc.oneof({ weight: 15, arbitrary: event }, odd), { maxLength: 200, size: 'max' });
});

test.for(CONFIGS)('runs give the block that records give one by one: %j', async (config) => {
  const decoder = await decoderFor([SHAPE, OTHER], config);
  const property = fc.asyncProperty(batches, async (messages) => (await decode(decoder, messages)).release());
  await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 60) });
});

test('a run takes sound records up to its limit, and stops before a bad one', async () => {
  const builder = (await decoderFor(SHAPE)).newBlock();
  const cursor = cursorOver([...Array.from({ length: 20 }, (_, id) => `{"id":${id}}`), '{"id":70000}', '{"id":1}']);
  const taken = [8, 100, 100].map((most) => cursor.next() && builder.appendRun(cursor, most));
  expect(taken).toEqual([8, 12, 0]);
  expect(cursor.offset).toBe(20);
});

test('a run goes through routes, and a bad value in one table ends it for all', async () => {
  const builder = (await decoderFor([SHAPE, OTHER], { routes: ROUTES })).newBlock();
  const sound = ['{"id":1}', '{"id":0}', '{"id":2,"text":"abc"}', '{"id":300}', '{"id":0}'];
  const cursor = cursorOver([...sound, '{"id":300,"text":"abc"}', '{"id":1}', '{"id":0}']);
  cursor.next();
  expect(builder.appendRun(cursor, 100)).toBe(5);
  const { tables, counts } = builder.finish();
  expect(tables.map((rows) => Array.from(allRows(rows), (row) => rows.recordOf(row)))).toEqual([[0, 3], [2]]);
  expect([builder.rows, counts.dropped]).toEqual([3, 2]);
});
