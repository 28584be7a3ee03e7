import { freePort, runPython } from '@viewgate/stack';
import { stackAddresses, uniqueName } from '@viewgate/stack/testing';
import { describe, expect, it } from 'vitest';
import { avroEvents, avroRecord, avroWriter } from './avro-samples.ts';
import { fuzzAvro } from './binary-fuzz.ts';
import { expectRoundTrips, schemaFile, store } from './binary-harness.ts';
import { framed } from './binary-samples.ts';
import { decode, decoderFor, recordOf, shapeOf } from './harness.ts';
import { type Reference, register } from './registry-fixtures.ts';

const AVRO = { format: 'avro' };
const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** Gives a function that writes a value with avsc, or takes ready bytes, and puts the header before it. */
async function producerOf(schema: unknown, wrapUnions = false) {
  const { id } = await register('AVRO', schema);
  return (value: unknown) => framed(id, Buffer.isBuffer(value) ? value : avroWriter(schema, wrapUnions)(value));
}

it('stores random values of random types as they were sent', () => expectRoundTrips('avro', avroEvents));

it('survives damaged messages', async () => {
  const { rows, rejections } = await fuzzAvro(1, 1200);
  expect(Math.min(rows, rejections)).toBeGreaterThan(50);
});

it("reads what Confluent's Python serializer writes", async () => {
  const schema = avroRecord({
    id: 'long',
    at: { type: 'long', logicalType: 'timestamp-micros' },
    price: { type: 'bytes', logicalType: 'decimal', precision: 22, scale: 3 },
    day: { type: 'int', logicalType: 'date' },
    clock: { type: 'int', logicalType: 'time-millis' },
    tags: { type: 'map', values: ['null', 'string'] },
  });
  const script = `
import sys, datetime as d, decimal
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import SerializationContext
write = AvroSerializer(SchemaRegistryClient({'url': sys.argv[1]}), sys.argv[3])
print(write({'id': 2**63 - 1, 'at': d.datetime(2027, 3, 4, 5, 6, 7, 890123, d.timezone.utc), 'day': d.date(1969, 12, 31),
  'price': decimal.Decimal('-1234567890123456789.012'), 'clock': d.time(23, 59, 1, 5000), 'tags': {'é': None, 'b': 'ü'}},
  SerializationContext(sys.argv[2], 'value')).hex())`;
  const message = hex(await runPython(['-c', script, stackAddresses().registry, uniqueName(), JSON.stringify(schema)]));
  const columns = `id Int64, at DateTime64(6, 'UTC'), price Decimal(22, 3), day Date32, clock String,
    tags Map(String, Nullable(String))`;
  expect((await store(columns, AVRO, [message])).rows).toEqual([
    {
      id: '9223372036854775807',
      at: '2027-03-04 05:06:07.890123',
      price: '-1234567890123456789.012',
      day: '1969-12-31',
      clock: '23:59:01.005',
      tags: { é: null, b: 'ü' },
    },
  ]);
});

describe('values', () => {
  it('reads the decimals 00 and FF, from bytes and from a fixed', async () => {
    const decimal = { logicalType: 'decimal', precision: 22, scale: 3 };
    const send = await producerOf(
      avroRecord({ a: { type: 'bytes', ...decimal }, b: { type: 'fixed', name: 'B', size: 10, ...decimal } }),
    );
    const messages = [0, 0xff].map((byte) => send({ a: Buffer.of(byte), b: Buffer.alloc(10, byte) }));
    expect((await store('a Decimal(22, 3), b Decimal(22, 3)', AVRO, messages)).rows).toEqual([
      { a: '0.000', b: '0.000' },
      { a: '-0.001', b: '-0.001' },
    ]);
  });

  it("stores a union's branch with no wrapper", async () => {
    const send = await producerOf(avroRecord({ v: ['null', 'string', 'int'] }));
    const { rows } = await store('v Nullable(String)', AVRO, [send({ v: 'a' }), send({ v: 7 }), send({ v: null })]);
    expect(rows).toEqual([{ v: 'a' }, { v: '7' }, { v: null }]);
  });

  const fixed = (size: number, logicalType?: string) => ({ type: 'fixed', name: 'F', size, logicalType });
  const long = (logicalType: string) => ({ type: 'long', logicalType });
  const debezium = (type: string, name: string) => ({ type, 'connect.name': `io.debezium.time.${name}` });
  const uuid = '00112233-4455-6677-8899-aabbccddeeff';
  const point = avroRecord({ x: 'long', tags: { type: 'array', items: 'string' } }, 'Point');
  const variable = avroRecord({ scale: 'int', value: 'bytes' }, 'io.debezium.data.VariableScaleDecimal');

  it.each([
    [fixed(16, 'uuid'), hex(uuid.replaceAll('-', '')), 'String', uuid],
    [fixed(16), hex(uuid.replaceAll('-', '')), 'UUID', uuid],
    [fixed(4), hex('0a000001'), 'IPv4', '10.0.0.1'],
    [
      fixed(12, 'duration'),
      hex('01000000 02000000 ffffffff'),
      'String',
      '{"months":1,"days":2,"milliseconds":4294967295}',
    ],
    [{ type: 'bytes', logicalType: 'big-decimal' }, hex('04 3039 04'), 'String', '123.45'],
    [long('timestamp-millis'), 1000, "DateTime('UTC')", '1970-01-01 00:00:01'],
    [long('timestamp-millis'), 1500, 'String', '1970-01-01T00:00:01.500Z'],
    [long('timestamp-millis'), 1500, 'Int32', 1500],
    [long('local-timestamp-millis'), 86_400_000, "DateTime('Asia/Tokyo')", '1970-01-02 00:00:00'],
    [long('time-micros'), 3_600_000_001, 'String', '01:00:00.000001'],
    [long('of-our-own'), 5, 'UInt8', 5],
    [debezium('int', 'Date'), 20_000, 'String', '2024-10-04'],
    [debezium('long', 'MicroTimestamp'), 1_000_001, "DateTime64(6, 'UTC')", '1970-01-01 00:00:01.000001'],
    [variable, { scale: 1, value: hex('ff85') }, 'Decimal(9, 2)', '-12.30'],
    [{ type: 'enum', name: 'E', symbols: ['a', 'b'] }, 'b', 'UInt8', 1],
    ['float', 0.1, 'String', '0.1'],
    [point, { x: 2n ** 62n + 1n, tags: ['"'] }, 'String', '{"x":4611686018427387905,"tags":["\\""]}'],
    [avroRecord({ name: 'string' }, 'P'), { name: 'n' }, 'JSON', { name: 'n' }],
  ])('stores %j, given %o, in %s', async (type, v, column, stored) => {
    const send = await producerOf(avroRecord({ v: type }));
    expect(await store(`v ${column}`, AVRO, [send({ v })])).toEqual({ rows: [{ v: stored }], letters: [] });
  });

  it('reads arrays in several blocks, with and without their size', async () => {
    const send = await producerOf(avroRecord({ v: { type: 'array', items: 'int' } }));
    expect((await store('v Array(Int8)', AVRO, [send(hex('03 04 0204 02 06 00'))])).rows).toEqual([{ v: [1, 2, 3] }]);
  });
});

describe('schemas', () => {
  it('takes several versions in one block', async () => {
    const first = await producerOf(avroRecord({ id: 'int', gone: 'string' }));
    const second = await producerOf(avroRecord({ plan: 'string', ID: 'long' }));
    const messages = [first({ id: 1, gone: 'x' }), second({ plan: 'pro', ID: 2 }), first({ id: 3, gone: 'y' })];
    expect((await store("id UInt8, plan String DEFAULT 'free'", AVRO, messages)).rows).toEqual([
      { id: 1, plan: 'free' },
      { id: 2, plan: 'pro' },
      { id: 3, plan: 'free' },
    ]);
  });

  it('follows references, also from a union of event types', async () => {
    const place = await register('AVRO', avroRecord({ city: 'string' }, 'geo.Place'));
    const references: Reference[] = [];
    for (const name of ['Left', 'Came']) {
      const event = await register('AVRO', avroRecord({ [name]: 'geo.Place' }, name), [place.as('geo.Place')]);
      references.push(event.as(name));
    }
    const { id } = await register('AVRO', ['Left', 'Came'], references);
    const messages = [framed(id, hex('00 02 41')), framed(id, hex('02 02 42'))];
    expect((await store('Left Tuple(city String), Came String', AVRO, messages)).rows).toEqual([
      { Left: { city: 'A' }, Came: '' },
      { Left: { city: '' }, Came: '{"city":"B"}' },
    ]);
  });

  it('gives a row for each element of an array, and takes them back if its end is broken', async () => {
    const send = await producerOf({ type: 'array', items: avroRecord({ id: 'int' }) });
    const { rows, letters } = await store('id UInt8', AVRO, [
      send([{ id: 1 }, { id: -1 }, { id: 3 }]),
      send(hex('04 08')),
    ]);
    expect(rows).toEqual([{ id: 1 }, { id: 3 }]);
    expect(letters).toEqual([expect.stringContaining('out of range'), expect.stringContaining('ends in the middle')]);
  });

  it('maps, routes and explodes as for JSON', async () => {
    const lines = { type: 'array', items: avroRecord({ sku: 'string' }, 'Line') };
    const send = await producerOf(avroRecord({ lines, user: avroRecord({ id: 'int' }, 'User') }));
    const routes = [{ when: { field: 'user.id', equals: 2 }, drop: true }];
    const config = { ...AVRO, explode: 'lines', routes, columns: { who: { field: 'user.id' } } };
    const messages = [1, 2].map((id) => send({ lines: [{ sku: 'a' }, { sku: 'b' }], user: { id } }));
    expect((await store('who UInt8, sku String', config, messages)).rows).toEqual([
      { who: 1, sku: 'a' },
      { who: 1, sku: 'b' },
    ]);
  });

  it('reads bare messages with a file that avsc alone would refuse, and JSON that is marked', async () => {
    const fields = [
      { name: 'id', type: { type: { type: 'int' } } },
      { name: 'größe', type: ['null', 'string'], default: '' },
    ];
    const file = await schemaFile({ 'e.avsc': `\ufeff${JSON.stringify({ type: 'record', name: 'E', fields })}` });
    const headers = [{ key: Buffer.from('Content-Type'), value: Buffer.from('application/json; charset=utf-8') }];
    const messages = [hex('00 02 06 616263'), { value: Buffer.from('{"id":2}'), headers }];
    expect((await store('id UInt8, `größe` String', { ...AVRO, schema: { file } }, messages)).rows).toEqual([
      { id: 0, größe: 'abc' },
      { id: 2, größe: '' },
    ]);
  });

  it('picks the named type from a file that lists several', async () => {
    const types = [avroRecord({ x: 'int' }, 'geo.Point'), avroRecord({ at: 'geo.Point' }, 'shop.Visit')];
    const schema = { file: await schemaFile({ 'e.avsc': JSON.stringify(types) }), message: 'Visit' };
    expect((await store('at String', { ...AVRO, schema }, [hex('06')])).rows).toEqual([{ at: '{"x":3}' }]);
  });

  it("reads a tombstone's key with the key's own schema", async () => {
    const key = (await producerOf(avroRecord({ id: 'int' }, 'Key')))({ id: 4 });
    const config = { ...AVRO, tombstones: 'delete', columns: { gone: { deleted: true } } };
    expect((await store('id UInt8, gone UInt8', config, [{ key, value: null }])).rows).toEqual([{ id: 4, gone: 1 }]);
  });

  it('refuses a broken file at start', async () => {
    const file = await schemaFile({ 'e.avsc': JSON.stringify(avroRecord({ id: 'integer' })) });
    await expect(decoderFor(shapeOf({ id: 'UInt8' }), { ...AVRO, schema: { file } })).rejects.toMatchObject({
      code: 'schema-file',
      message: expect.stringContaining('undefined type name: integer'),
    });
  });

  it('holds through an outage, with no rejection', async () => {
    const decoder = await decoderFor(shapeOf({ id: 'UInt8' }), AVRO, { url: `http://127.0.0.1:${await freePort()}` });
    const record = recordOf(framed(1, [2]));
    const block = decoder.newBlock();
    expect(block.append(record)).toBe(false);
    await expect(decoder.loadSchema(record)).rejects.toMatchObject({ kind: 'passing' });
    expect(block.append(record)).toBe(false);
    expect(block.finish().rejections).toEqual([]);
  });
});

describe('letters', () => {
  it('names what is wrong with a header, and keeps the neighbours', async () => {
    const send = await producerOf(avroRecord({ id: 'int' }));
    const other = await register('PROTOBUF', 'syntax = "proto3"; message A { int32 id = 1; }');
    const bad = [framed(2_000_000_000, [2]), framed(-1, [2]), framed(other.id, [2]), '{"id":1}', Buffer.of(0, 0)];
    expect(await store('id UInt8', AVRO, [send({ id: 1 }), ...bad, send({ id: 2 })])).toEqual({
      rows: [{ id: 1 }, { id: 2 }],
      letters: [
        'no schema with id 2000000000',
        'no schema id',
        'is of type PROTOBUF',
        'content-type: application/json',
        'does not start with a schema registry header',
      ].map((part) => expect.stringContaining(part)),
    });
  });

  const nulls = { type: 'array', items: 'null' };
  const doubling = Array.from({ length: 18 }).reduce<object>(
    (inner, _, level) => avroRecord({ a: inner, b: `Level${level}` }, `Level${level + 1}`),
    avroRecord({}, 'Level0'),
  );

  it.each([
    ['string', 'feffffff0f 61', 'ends in the middle'],
    ['string', '01', 'a length is negative'],
    ['int', '8080808010', 'more than 32 bits'],
    ['long', 'ffffffffffffffffff02', 'more than 64 bits'],
    ['boolean', '02', 'a boolean is 2'],
    ['int', '02 00', '1 byte is left'],
    [['null', 'int'], '04', 'a union has 2 choices, and no number 2'],
    [{ type: 'array', items: 'int' }, 'feffffff0f 02', 'ends in the middle'],
    [nulls, 'feffffff0f 00', 'values that take no bytes'],
    [{ type: 'array', items: nulls }, `c801 ${'a09c01 00'.repeat(100)} 00`, 'values that take no bytes'],
    [doubling, '00', 'values that take no bytes'],
    [['null', 'Event'], `${'02'.repeat(128)}00`, 'nested deeper than the limit of 128'],
    [{ type: 'bytes', logicalType: 'decimal', precision: 9 }, `8210 ${'01'.repeat(1025)}`, 'a decimal has 1025 bytes'],
    [{ type: 'bytes', logicalType: 'big-decimal' }, '0e 0201 feffffff0f', 'a decimal has scale 2147483647'],
  ])('rejects bad bytes, case %#', async (type, bytes, cause) => {
    const file = await schemaFile({ 'e.avsc': JSON.stringify(avroRecord({ v: type })) });
    const block = await decode(await decoderFor(shapeOf({ v: 'String' }), { ...AVRO, schema: { file } }), [hex(bytes)]);
    expect(block.tables).toEqual([]);
    expect(block.rejections.map(({ message }) => message)).toEqual([expect.stringContaining(cause)]);
  });

  it('reads a recursive type right up to the highest limit', async () => {
    const send = await producerOf(avroRecord({ v: ['null', 'Event'] }));
    const { rows } = await store('v String', { ...AVRO, limits: { nesting: 1000 } }, [
      send(hex(`${'02'.repeat(999)}00`)),
    ]);
    expect(rows).toEqual([{ v: `${'{"v":'.repeat(999)}null${'}'.repeat(999)}` }]);
  });
});
