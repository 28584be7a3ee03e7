import avsc from 'avsc';
import protobufjs from 'protobufjs';
import { expect, test } from 'vitest';
import { MOST_GENERATED_FIELDS } from '../src/binary/generated.ts';
import { schemaFile, store } from './binary-harness.ts';

const KINDS = [
  { column: 'Int64', avro: 'long', proto: 'int64', values: [0, -1, 127, 2 ** 27, -(2 ** 27) - 1, 2 ** 40] },
  { column: 'String', avro: 'string', proto: 'string', values: ['', 'é', 'x'.repeat(64), 'y'.repeat(200)] },
  { column: 'Nullable(String)', avro: ['null', 'string'], proto: 'optional string', values: [null, 'a', ''] },
  { column: 'Nullable(Int64)', avro: ['int', 'null'], proto: 'optional uint32', values: [null, 5, 2 ** 30] },
];

test.for([MOST_GENERATED_FIELDS, MOST_GENERATED_FIELDS + 1])('a record of %i fields is read whole', async (count) => {
  const fields = Array.from({ length: count }, (_, i) => ({ name: `f${i}`, ...KINDS[i % KINDS.length]! }));
  const events = Array.from({ length: 12 }, (_, row) =>
    Object.fromEntries(fields.map(({ name, values }, i) => [name, values[(row + i) % values.length]])),
  );
  const avro = JSON.stringify({
    type: 'record',
    name: 'M',
    fields: fields.map(({ name, avro }) => ({ name, type: avro })),
  });
  const proto = `syntax = "proto3"; message M { ${fields.map(({ name, proto }, i) => `${proto} ${name} = ${i + 1};`).join(' ')} }`;
  const [avroType, protoType] = [avsc.Type.forSchema(JSON.parse(avro)), protobufjs.parse(proto).root.lookupType('M')];
  const formats = [
    ['avro', avro, (event) => avroType.toBuffer(event)],
    ['protobuf', proto, (event) => Buffer.from(protoType.encode(event).finish())],
  ] as const;

  const columns = fields.map(({ name, column }) => `${name} ${column}`).join();
  const rows = events.map((event) =>
    Object.fromEntries(Object.entries(event).map(([name, value]) => [name, value?.toString() ?? null])),
  );
  for (const [format, schema, write] of formats) {
    const config = { format, schema: { file: await schemaFile({ schema }) } };
    expect(await store(columns, config, events.map(write)), format).toEqual({ rows, letters: [] });
  }
});
