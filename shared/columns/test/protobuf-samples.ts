import fc from 'fast-check';
import protobuf from 'protobufjs';
import { type Events, LEAVES, list, mapOf, nullable, type Sample, same, timeOf, tuple } from './binary-samples.ts';

/** protobufjs's own writer. */
export function protobufWriter(source: string, message: string): (value: unknown) => Buffer {
  const root = new protobuf.Root();
  for (const path of protobuf.parse(source, root, { keepCase: true }).imports ?? []) {
    root.addJSON(protobuf.common.get(path)?.nested ?? {});
  }
  const type = root.resolveAll().lookupType(message);
  return (value) => Buffer.from(type.encode(type.fromObject(value as object)).finish());
}

interface ValueSample extends Sample {
  /** The type's name, and the declarations that it needs. */
  declare(name: string): { type: string; needs: string };
}

interface FieldSample extends Sample {
  declare(name: string, field: string): string;
}

function named(type: string, { column, values }: Sample): ValueSample {
  const spelled = values.map(({ sent, stored }) => ({ sent: typeof sent === 'bigint' ? String(sent) : sent, stored }));
  return { column, values: spelled, declare: () => ({ type, needs: '' }) };
}

const { int32, uint32, int64, uint64, bool, float, double, string, bytes } = LEAVES;
const keyTypes = { int32, sint32: int32, sfixed32: int32, uint32, fixed32: uint32, sint64: int64, fixed64: uint64 };
const scalarTypes = { ...keyTypes, int64, sfixed64: int64, uint64, bool, float, double, string, bytes };

const scalar = fc.constantFrom<ValueSample>(
  ...Object.entries(scalarTypes).map(([type, sample]) => named(type, sample)),
  named('Colour', {
    column: "Enum8('RED' = 1, 'NONE' = 2, 'DARK' = 3)",
    values: same(fc.constantFrom('NONE', 'RED', 'DARK')),
  }),
);
const wellKnown = fc.constantFrom(
  named(
    'google.protobuf.Timestamp',
    timeOf(9, (_, seconds, nanos) => ({ seconds, nanos })),
  ),
  named(
    'google.protobuf.Timestamp',
    timeOf(3, (_, seconds, millis) => ({ seconds, nanos: millis * 1e6 })),
  ),
  named('google.protobuf.Int64Value', {
    column: 'Int64',
    values: int64.values.map(({ stored }) => ({ sent: { value: stored }, stored })),
  }),
);

function fieldOf(value: ValueSample, sample: Sample, spell: (type: string) => string, options = ''): FieldSample {
  const declare = (name: string, field: string) => {
    const { type, needs } = value.declare(name);
    return `${needs} ${spell(type)} ${field} ${options};`;
  };
  return { ...sample, declare };
}

function messageOf(fields: FieldSample[]): ValueSample {
  const declare = (name: string) => {
    // Numbers that need tags of one to three bytes.
    const body = fields.map((field, i) => field.declare(`${name}_${i}`, `f${i} = ${1 + i ** 4}`));
    return { type: name, needs: `message ${name} { ${body.join('\n')} }` };
  };
  return { ...tuple(fields), declare };
}

function fieldsOf(depth: number): fc.Arbitrary<FieldSample> {
  const messages = depth === 0 ? [] : [fc.array(fieldsOf(depth - 1), { minLength: 1, maxLength: 3 }).map(messageOf)];
  const value = fc.oneof(scalar, scalar, wellKnown, ...messages, ...messages);
  return fc.oneof(
    value.map((type) => fieldOf(type, type, (name) => name)),
    fc.oneof(scalar, wellKnown).map((type) => fieldOf(type, nullable(type), (name) => `optional ${name}`)),
    value.map((type) => fieldOf(type, list(type), (name) => `repeated ${name}`)),
    scalar.map((type) => fieldOf(type, list(type), (name) => `repeated ${name}`, '[packed = false]')),
    value.map((type) => fieldOf(type, mapOf(type), (name) => `map<string, ${name}>`)),
    fc
      .tuple(value, fc.constantFrom(...Object.entries(keyTypes)))
      .map(([type, [keyType, key]]) => fieldOf(type, mapOf(type, key), (name) => `map<${keyType}, ${name}>`)),
  );
}

/** A message whose fields `f0`, `f1` and so on are of random types. */
export const protobufEvents = fc.array(fieldsOf(2), { minLength: 8, maxLength: 12 }).map((fields) => {
  const message = messageOf(fields);
  const schema = `syntax = "proto3";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    enum Colour { NONE = 0; RED = 1; DARK = -5; }
    ${message.declare('Event').needs}`;
  const inOrder = protobufWriter(schema, 'Event');
  // Fields that are out of order take another path, so about half the messages have theirs reversed.
  const write = (value: object) => {
    const parts = Object.entries(value).map(([name, member]) => inOrder({ [name]: member }));
    return Buffer.concat(inOrder(value).length % 2 ? parts : parts.reverse());
  };
  return { fields, values: message.values, schema, write };
});

const treeSchema = `syntax = "proto2";
  import "google/protobuf/duration.proto";
  import "google/protobuf/struct.proto";
  message Tree {
    repeated Tree f0 = 1;
    optional google.protobuf.Struct f1 = 2;
    optional google.protobuf.Duration f2 = 3;
    optional group F3 = 4 { required sint32 x = 1; }
    oneof choice { string f4 = 5; Tree f5 = 6; }
  }`;

const { tree } = fc.letrec((tie) => ({
  tree: fc.record({
    f0: fc.oneof({ maxDepth: 3 }, fc.constant([]), fc.array(tie('tree'), { maxLength: 2 })),
    f1: fc.constant({ fields: { a: { listValue: { values: [{ numberValue: 1 }] } }, b: { stringValue: 'x' } } }),
    f2: fc.record({ seconds: fc.nat(), nanos: fc.nat(999_999_999) }),
    f3: fc.record({ x: fc.integer() }),
    f4: fc.string(),
  }),
}));

/** What random schemas lack: recursion, groups, a oneof and the rarer well-known types. */
export const protobufTree: Events = {
  fields: ['String', 'JSON', 'Decimal(38, 9)', 'Tuple(x Int32)', 'String', 'String'].map((column) => ({ column })),
  values: same(tree),
  schema: treeSchema,
  write: protobufWriter(treeSchema, 'Tree'),
};
