import avro from 'avsc';
import fc from 'fast-check';
import {
  decimalOf,
  type Events,
  LEAVES,
  list,
  mapOf,
  nullable,
  type Sample,
  same,
  timeOf,
  tuple,
} from './binary-samples.ts';

const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(BigInt(value)).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
  compare: (a: bigint, b: bigint) => Number(a - b),
});

/** avsc's own writer, with longs as bigints. */
export function avroWriter(schema: unknown, wrapUnions = false): (value: unknown) => Buffer {
  const typeHook = (part: unknown) => (((part as { type?: unknown }).type ?? part) === 'long' ? exactLong : undefined);
  const type = avro.Type.forSchema(schema as avro.Schema, { typeHook, wrapUnions });
  return (value) => type.toBuffer(value);
}

export function avroRecord(fields: Record<string, unknown>, name = 'Event') {
  return { type: 'record', name, fields: Object.entries(fields).map(([field, type]) => ({ name: field, type })) };
}

/** Named types need names that differ, so a schema is made only once its place is known. */
export interface AvroSample extends Sample {
  schema(name: string): unknown;
}

const plain = (schema: unknown, sample: Sample): AvroSample => ({ ...sample, schema: () => schema });

function twosComplement(value: bigint, size = Math.ceil((value.toString(2).length + 1) / 8)): Buffer {
  return Buffer.from(
    BigInt.asUintN(size * 8, value)
      .toString(16)
      .padStart(size * 2, '0'),
    'hex',
  );
}

const leaves: AvroSample[] = [
  plain('boolean', LEAVES.bool),
  plain('int', LEAVES.int32),
  plain('long', LEAVES.int64),
  plain('float', LEAVES.float),
  plain('double', LEAVES.double),
  plain('string', LEAVES.string),
  plain('bytes', LEAVES.bytes),
  plain({ type: 'string', logicalType: 'uuid' }, { column: 'UUID', values: same(fc.uuid()) }),
  plain({ type: 'bytes', logicalType: 'decimal', precision: 70, scale: 9 }, decimalOf(70, 9, twosComplement)),
  plain({ type: 'bytes', logicalType: 'decimal', precision: 9, scale: 2 }, decimalOf(9, 2, twosComplement)),
  plain(
    { type: 'long', logicalType: 'timestamp-millis' },
    timeOf(3, (ticks) => ticks),
  ),
  plain(
    { type: 'long', logicalType: 'timestamp-micros' },
    timeOf(6, (ticks) => ticks),
  ),
  plain(
    { type: 'long', logicalType: 'timestamp-nanos' },
    timeOf(9, (ticks) => ticks),
  ),
  plain(
    { type: 'int', logicalType: 'date' },
    {
      column: 'Date32',
      values: fc
        .integer({ min: -25_567, max: 120_000 })
        .map((day) => ({ sent: day, stored: new Date(day * 86_400_000).toISOString().slice(0, 10) })),
    },
  ),
  {
    ...decimalOf(22, 3, (value) => twosComplement(value, 10)),
    schema: (name) => ({ type: 'fixed', name, size: 10, logicalType: 'decimal', precision: 22, scale: 3 }),
  },
  {
    column: "Enum8('c' = 1, 'b' = 2, 'a' = 3)",
    values: same(fc.constantFrom('a', 'b', 'c')),
    schema: (name) => ({ type: 'enum', name, symbols: ['a', 'b', 'c'] }),
  },
];

const leaf = fc.constantFrom(...leaves);

function recordOf(fields: AvroSample[]): AvroSample {
  const schema = (name: string) =>
    avroRecord(Object.fromEntries(fields.map((field, i) => [`f${i}`, field.schema(`${name}_${i}`)])), name);
  return { ...tuple(fields), schema };
}

function typeOf(depth: number): fc.Arbitrary<AvroSample> {
  const optional = leaf.map((type) => ({ ...nullable(type), schema: (name: string) => ['null', type.schema(name)] }));
  if (depth === 0) return fc.oneof(leaf, optional);
  const inner = typeOf(depth - 1);
  return fc.oneof(
    leaf,
    optional,
    inner.map((type) => ({ ...list(type), schema: (name: string) => ({ type: 'array', items: type.schema(name) }) })),
    inner.map((type) => ({ ...mapOf(type), schema: (name: string) => ({ type: 'map', values: type.schema(name) }) })),
    fc.array(inner, { minLength: 1, maxLength: 3 }).map(recordOf),
  );
}

/** A record whose fields `f0`, `f1` and so on are of random types. */
export const avroEvents = fc.array(typeOf(3), { minLength: 8, maxLength: 12 }).map((fields) => {
  const record = recordOf(fields);
  const schema = record.schema('Event');
  return { fields, values: record.values, schema: JSON.stringify(schema), write: avroWriter(schema) };
});

const treeSchema = avroRecord(
  {
    f0: { type: 'array', items: ['null', 'Tree'] },
    f1: ['null', 'string', 'long', { type: 'array', items: 'null' }],
    f2: { type: 'bytes', logicalType: 'big-decimal' },
    f3: { type: 'fixed', name: 'Span', size: 12, logicalType: 'duration' },
    f4: { type: 'long', logicalType: 'local-timestamp-micros' },
  },
  'Tree',
);

const { tree } = fc.letrec((tie) => ({
  tree: fc.record({
    f0: fc.array(fc.option(tie('tree'), { freq: 2, maxDepth: 3 }), { maxLength: 2 }),
    f1: fc.constantFrom<unknown>(null, 'text', [null, null]),
    f2: fc.constant(Buffer.from('04303904', 'hex')),
    f3: fc.constant(Buffer.alloc(12, 1)),
    f4: fc.bigInt(0n, 10n ** 15n),
  }),
}));

/** What random schemas lack: recursion, values of no size and the rarer logical types. */
export const avroTree: Events = {
  fields: ['String', 'Dynamic', 'Decimal(9, 2)', 'JSON', "DateTime64(6, 'UTC')"].map((column) => ({ column })),
  values: same(tree),
  schema: JSON.stringify(treeSchema),
  write: avroWriter(treeSchema),
};
