import { runPython } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { describe, expect, it } from 'vitest';
import { fuzzProtobuf } from './binary-fuzz.ts';
import { expectRoundTrips, schemaFile, store } from './binary-harness.ts';
import { framed } from './binary-samples.ts';
import { decode, decoderFor, shapeOf } from './harness.ts';
import { protobufEvents, protobufWriter } from './protobuf-samples.ts';
import { register } from './registry-fixtures.ts';

const PROTOBUF = { format: 'protobuf' };
const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const proto3 = (body: string) => `syntax = "proto3"; ${body}`;

async function configOf(source: string) {
  return { ...PROTOBUF, schema: { file: await schemaFile({ 'e.proto': source }), message: 'E' } };
}

it('stores random values of random types as they were sent', () => expectRoundTrips('protobuf', protobufEvents));

it('survives damaged messages', async () => {
  const { rows, rejections } = await fuzzProtobuf(1, 1200);
  expect(Math.min(rows, rejections)).toBeGreaterThan(50);
});

it("reads what Confluent's Python serializer writes, which registers compiled files", async () => {
  const script = `
import sys
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory, text_format, struct_pb2, timestamp_pb2
pool = descriptor_pool.Default()
for text in ['''name: "geo/place.proto" package: "geo" edition: EDITION_2023 syntax: "editions"
  options { features { field_presence: IMPLICIT } }
  message_type { name: "Place" field { name: "zip_code" number: 1 type: TYPE_INT32 label: LABEL_OPTIONAL } }''',
  '''name: "shop.proto" package: "shop" syntax: "proto3"
  dependency: ["geo/place.proto", "google/protobuf/timestamp.proto", "google/protobuf/struct.proto"]
  message_type { name: "First" }
  message_type { name: "Outer"
    field { name: "m" number: 1 type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shop.Outer.MEntry" }
    nested_type { name: "MEntry" options { map_entry: true }
      field { name: "key" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL }
      field { name: "value" number: 2 type: TYPE_INT32 label: LABEL_OPTIONAL } }
    nested_type { name: "Order"
      field { name: "order_id" number: 1 type: TYPE_UINT64 label: LABEL_OPTIONAL }
      field { name: "at" number: 2 type: TYPE_MESSAGE label: LABEL_OPTIONAL type_name: ".google.protobuf.Timestamp" }
      field { name: "extra" number: 3 type: TYPE_MESSAGE label: LABEL_OPTIONAL type_name: ".google.protobuf.Struct" }
      field { name: "place" number: 4 type: TYPE_MESSAGE label: LABEL_OPTIONAL type_name: ".geo.Place" }
      field { name: "count" number: 5 type: TYPE_INT32 label: LABEL_OPTIONAL } } }''']:
  pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
Order = message_factory.GetMessageClass(pool.FindMessageTypeByName('shop.Outer.Order'))
order = json_format.ParseDict({'order_id': str(2**64 - 1), 'at': '2027-03-04T05:06:07.123456789Z', 'place': {},
  'extra': {'a': [1.5, None, True, {'b': 'é'}]}}, Order())
write = ProtobufSerializer(Order, SchemaRegistryClient({'url': sys.argv[1]}))
print(write(order, SerializationContext(sys.argv[2], 'value')).hex())`;
  const message = hex(await runPython(['-c', script, stackAddresses().registry, uniqueName()]));
  const columns = "order_id UInt64, at DateTime64(9, 'UTC'), extra String, place String, count UInt8 DEFAULT 9";
  expect(await store(columns, PROTOBUF, [message])).toEqual({
    rows: [
      {
        order_id: '18446744073709551615',
        at: '2027-03-04 05:06:07.123456789',
        extra: '{"a":[1.5,null,true,{"b":"é"}]}',
        place: '{"zip_code":0}',
        count: 0,
      },
    ],
    letters: [],
  });
});

describe('the wire', () => {
  const source = proto3(`message E {
    int32 id = 1;
    repeated int32 list = 2;
    Point point = 3;
    oneof choice { string text = 4; Point other = 5; }
    map<bool, Point> map = 6;
    E self = 7;
  }
  message Point { int32 x = 1; repeated int32 y = 2; }`);

  it.each([
    ['the last of a scalar, even after one out of range', '08 ff7f 08 02', 'id UInt8', 2],
    ['a list in pieces, packed or not', '1001 0801 12020203 1004 1200', 'list Array(UInt8)', [1, 2, 3, 4]],
    ['a message in pieces', '1a04 0801 1001 0801 1a02 1002', 'point String', '{"x":1,"y":[1,2]}'],
    ['only the last of a oneof', '2201 61 2a00', 'text Nullable(String), other String', null],
    ['a member of a oneof anew after another', '2a02 0801 2201 61 2a02 1002', 'other String', '{"x":0,"y":[2]}'],
    [
      'entries that lack a part',
      '3200 3206 12020805 0801',
      'map String',
      '{"false":{"x":0,"y":[]},"true":{"x":5,"y":[]}}',
    ],
    ['the last entry of a key', '3204 12020801 3204 12020802', 'map Map(Bool, Tuple(x Int8))', { false: { x: 2 } }],
    ['past unknown fields', '7801 790000000000000000 7a0100 7b 0809 7c 7d00000000 0803', 'id UInt8', 3],
  ])('reads %s', async (_, bytes, column, stored) => {
    const { rows, letters } = await store(column, await configOf(source), [hex(bytes)]);
    expect([letters, rows.map((row) => Object.values(row)[0])]).toEqual([[], [stored]]);
  });

  function nest(levels: number): Buffer {
    const write = protobufWriter(proto3('message E { bytes self = 7; }'), 'E');
    return Array.from({ length: levels }).reduce<Buffer>((self) => write({ self }), hex('0801'));
  }

  it.each([
    [hex('22 ffffffff0f 61'), 'ends in the middle'],
    [hex('22 ffffffffff01'), 'more than 32 bits'],
    [hex('08 ffffffffffffffffffff01'), 'more than 64 bits'],
    [hex('0801 0000'), 'the number 0'],
    [hex('0f'), 'wire type 7'],
    [hex('0a01 61'), 'field id has the wire type 2, and the schema says 0'],
    [hex('1a01 08 0801'), 'runs past the end of the message that holds it'],
    [hex('1201 80 0801'), 'a packed list ends in the middle'],
    [hex('7b 74'), 'wire type 4'],
    [hex('7801'), 'only unknown fields'],
    [Buffer.alloc(100_000, 0x7b), 'nested deeper than the limit of 128'],
    [nest(128), 'nested deeper than the limit of 128'],
    [Buffer.alloc(6_000_000, hex('1001 0801')), 'take turns over a million times'],
    [framed(1, [0, 8, 1]), 'the config has no "schema_registry"'],
  ])('rejects bad bytes, case %#', async (bytes, cause) => {
    const decoder = await decoderFor(shapeOf({ id: 'UInt8' }), await configOf(source));
    const block = await decode(decoder, [hex('0801'), bytes, nest(126)]);
    expect(block.tables[0]!.count).toBe(2);
    expect(block.rejections).toMatchObject([{ record: 1, message: expect.stringContaining(cause) }]);
  });

  it('reads a recursive type right up to the highest limit', async () => {
    const config = { ...(await configOf(proto3('message E { E self = 7; }'))), limits: { nesting: 1000 } };
    const { rows } = await store('self String', config, [nest(999)]);
    expect(rows).toEqual([{ self: `${'{"self":'.repeat(998)}{}${'}'.repeat(998)}` }]);
  });
});

describe('absent fields', () => {
  it("are zero in proto3, and take the column's default only if they have presence", async () => {
    const config = await configOf(proto3('message E { int32 a = 1; optional int32 b = 2; repeated int32 c = 3; }'));
    const columns = 'a UInt8 DEFAULT 7, b UInt8 DEFAULT 7, c Array(UInt8) DEFAULT [7]';
    expect((await store(columns, config, [Buffer.alloc(0), hex('1000')])).rows).toEqual([
      { a: 0, b: 7, c: [] },
      { a: 0, b: 0, c: [] },
    ]);
  });

  it('take their declared defaults in proto2, with every digit', async () => {
    const config = await configOf(`syntax = "proto2"; enum Size { S = 1; L = 2; }
      message E {
        required int32 id = 1;
        optional int64 a = 2 [default = -9007199254740993];
        optional string b = 3 [default = "é"];
        optional bytes c = 4 [default = "abcd\\303\\251"];
        optional Size d = 5 [default = L];
        optional bool e = 6 [default = true];
        optional float f = 7 [default = -inf];
        optional int32 g = 8;
        optional group H = 9 { optional int32 x = 1 [default = 0x10]; }
      }`);
    const columns = 'a Int64, b String, c String, d String, e Bool, f String, g Nullable(Int8), h String';
    expect(await store(columns, config, [hex('0801 4b4c'), hex('1001')])).toEqual({
      rows: [{ a: '-9007199254740993', b: 'é', c: 'abcdé', d: 'L', e: true, f: '-Infinity', g: null, h: '{"x":16}' }],
      letters: [expect.stringContaining('the required field id is absent')],
    });
  });
});

describe('values', () => {
  const imports = ['timestamp', 'duration', 'wrappers', 'struct'].map((name) => `google/protobuf/${name}`);
  const preamble = [...imports, 'google/type/date', 'google/type/timeofday', 'confluent/type/decimal', 'confluent/meta']
    .map((path) => `import "${path}.proto";`)
    .join('');

  it.each([
    ['Size', '0801', 'String', 'LARGE'],
    ['Size', '0801', 'UInt8', 1],
    ['Size', '0801', "Enum8('SMALL' = 1, 'LARGE' = 2)", 'LARGE'],
    ['Size', '0802', 'String', '2'],
    ['Size', '0802', "Enum8('SMALL' = 1, 'LARGE' = 2)", undefined],
    ['google.protobuf.Timestamp', '0a02 0801', "DateTime64(3, 'UTC')", '1970-01-01 00:00:01.000'],
    ['google.protobuf.Timestamp', '0a02 0801', 'Int64', '1000000000'],
    ['google.protobuf.Timestamp', '0a04 0801 1001', 'String', '1970-01-01T00:00:01.000000001Z'],
    ['google.protobuf.Timestamp', '0a06 10 8094ebdc03', 'String', undefined],
    ['google.protobuf.Duration', '0a08 0801 1080cab5ee01', 'Float64', 1.5],
    ['google.protobuf.Duration', '0a02 083c', 'UInt8', 60],
    ['google.protobuf.StringValue', '0a00', 'Nullable(String)', ''],
    ['google.protobuf.Value', '0a02 0800', 'Nullable(String)', null],
    ['google.protobuf.ListValue', '0a04 0a02 2001', 'Array(Bool)', [true]],
    ['google.type.Date', '0a07 08eb0f 1002 181c', 'Date', '2027-02-28'],
    ['google.type.Date', '0a07 08eb0f 1002 181e', 'Date', undefined],
    ['google.type.TimeOfDay', '0a04 0807 2005', 'String', '07:00:00.000000005'],
    ['confluent.type.Decimal', '0a05 0a01ff 1803', 'Decimal(22, 3)', '-0.001'],
  ])('stores %s, given %s, in %s', async (type, bytes, column, stored) => {
    const source = `${preamble} enum Size { SMALL = 0; LARGE = 1; }
      message E { ${type} v = 1 [(confluent.field_meta) = { doc: "a value" }]; }`;
    const { rows, letters } = await store(`v ${column}`, await configOf(proto3(source)), [hex(bytes)]);
    expect([rows, letters.length]).toEqual(stored === undefined ? [[], 1] : [[{ v: stored }], 0]);
  });

  it('takes an expanded map entry for a map', async () => {
    const entry = 'message MEntry { option map_entry = true; string key = 1; int32 value = 2; }';
    const config = await configOf(proto3(`message E { repeated MEntry m = 1; ${entry} }`));
    expect((await store('m Map(String, Int8)', config, [hex('0a05 0a0161 1002')])).rows).toEqual([{ m: { a: 2 } }]);
  });
});

describe('schemas', () => {
  const place = proto3('package geo; message Place { string city = 1; }');
  const shop = proto3(`package shop; import "geo/place.proto";
    message A { int32 id = 1; }
    enum Skipped { NONE = 0; }
    message B { message C { int32 c = 1; } message D { geo.Place place = 1; } }`);
  const columns = 'id UInt8, place String';

  it('follows indexes and references, beside bare messages and JSON', async () => {
    const imported = await register('PROTOBUF', place);
    const { id } = await register('PROTOBUF', shop, [imported.as('geo/place.proto')]);
    const headers = [{ key: Buffer.from('content-type'), value: Buffer.from('application/json') }];
    const good = [
      framed(id, hex('00 0801')),
      framed(id, hex('02 00 0802')),
      framed(id, hex('04 02 02 0a03 0a0141')),
      hex('1004'),
      { value: Buffer.from('{"id":5}'), headers },
    ];
    const bad = ['02 04', '01', 'feffffff0f 00 00 00', '04 02'].map((indexes) => framed(id, hex(indexes)));
    const { rows, letters } = await store(columns, await configOf(proto3('message E { int32 id = 2; }')), [
      ...bad,
      ...good,
    ]);
    expect(rows).toEqual([1, 2, 0, 4, 5].map((id) => ({ id, place: id ? '' : '{"city":"A"}' })));
    expect(letters).toEqual(
      ['no message', 'no message', 'no message', 'ends in the middle'].map((part) => expect.stringContaining(part)),
    );
  });

  it("finds a file's imports from the root of its project", async () => {
    const file = await schemaFile({ 'shop/v1/shop.proto': shop, 'geo/place.proto': place });
    const { rows } = await store(columns, { ...PROTOBUF, schema: { file, message: 'shop.B.D' } }, [hex('0a03 0a0141')]);
    expect(rows).toEqual([{ id: 0, place: '{"city":"A"}' }]);
  });

  it('says at start what a file lacks', async () => {
    const open = async (files: Record<string, string>) =>
      decoderFor(shapeOf({ id: 'UInt8' }), { ...PROTOBUF, schema: { file: await schemaFile(files) } });
    await expect(open({ 'shop.proto': shop })).rejects.toThrow('these imports were not found: geo/place.proto');
    await expect(open({ 'shop.proto': shop, 'geo/place.proto': place })).rejects.toThrow('one of shop.A, shop.B');
  });
});
