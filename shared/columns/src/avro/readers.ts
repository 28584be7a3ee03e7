import type { Type, types } from 'avsc';
import { MemberNames } from '../binary/member-names.ts';
import { Malformed, type Read, writeWhole } from '../binary/wire.ts';
import type { Writer } from '../values/writer.ts';
import { logicalReader } from './logical-types.ts';
import { type RecordField, recordReader } from './records.ts';
import type { AvroSchema } from './schema.ts';
import type { AvroWire } from './wire.ts';

export type ReadAvro = Read<AvroWire>;

const PRIMITIVES: Readonly<Record<string, ReadAvro>> = {
  null: (_, out) => out.null(),
  boolean: readBoolean,
  int: (wire, out) => out.integer(wire.int()),
  long: (wire, out) => writeWhole(out, wire.zigzag64()),
  float: (wire, out) => out.float32(wire.view.getFloat32(wire.take(4), true)),
  double: (wire, out) => out.float(wire.view.getFloat64(wire.take(8), true)),
  bytes: (wire, out) => out.bytes(wire.bytes, wire.sized(), wire.at),
  string: (wire, out) => out.text(wire.bytes, wire.sized(), wire.at),
};
const PLAIN = new Map<ReadAvro | undefined, RecordField['plain']>([
  [PRIMITIVES.int, 'integer'],
  [PRIMITIVES.long, 'integer'],
  [PRIMITIVES.string, 'text'],
]);

/** Makes the readers of one schema's types. */
export class AvroCompiler {
  private readonly records: Map<Type, ReadAvro> = new Map();

  constructor(private readonly definitions: AvroSchema['definitions']) {}

  readerOf(type: Type): ReadAvro {
    const definition = this.definitions.get(type);
    const ready = (definition && logicalReader(type, definition)) ?? PRIMITIVES[type.typeName];
    if (ready !== undefined) return ready;
    switch (type.typeName) {
      case 'record':
      case 'error':
        return this.records.get(type) ?? this.compileRecord(type as types.RecordType);
      case 'enum':
        return enumReader(definition!.symbols!, `enum ${type.name}`);
      case 'fixed':
        return fixedReader((type as types.FixedType).size);
      case 'array':
        return arrayReader(this.readerOf((type as types.ArrayType).itemsType));
      case 'map':
        return mapReader(this.readerOf((type as types.MapType).valuesType));
      default:
        return unionReader(this.branchesOf(type));
    }
  }

  private compileRecord(type: types.RecordType): ReadAvro {
    const names = new MemberNames(this.definitions.get(type)!.fields!.map(({ name }) => name));
    // A reader is on file before the fields are compiled, since they may refer to their record.
    this.records.set(type, (wire, out) => read(wire, out));
    const fields = type.fields.map((field) => this.compileField(field.type));
    const read = recordReader(names, fields);
    this.records.set(type, read);
    return read;
  }

  private compileField(type: Type): RecordField {
    if (!type.typeName.startsWith('union')) {
      const read = this.readerOf(type);
      return { read, plain: PLAIN.get(read) };
    }
    const branches = this.branchesOf(type);
    const branch = branches.slice(0, 64).findIndex((read) => PLAIN.has(read));
    return { read: unionReader(branches), plain: PLAIN.get(branches[branch]), branch };
  }

  private branchesOf(union: Type): ReadAvro[] {
    return (union as types.WrappedUnionType).types.map((branch) => this.readerOf(branch));
  }
}

function readBoolean(wire: AvroWire, out: Writer): void {
  const byte = wire.bytes[wire.take(1)]!;
  if (byte > 1) throw new Malformed(`a boolean is ${byte}`);
  out.bool(byte === 1);
}

function enumReader(symbols: readonly string[], description: string): ReadAvro {
  const names = symbols.map((symbol) => Buffer.from(symbol));
  return (wire, out) => {
    const index = wire.index(names.length, description);
    out.symbol(names[index]!, index);
  };
}

function fixedReader(size: number): ReadAvro {
  return (wire, out) => out.bytes(wire.bytes, wire.take(size), wire.at);
}

function unionReader(branches: readonly ReadAvro[]): ReadAvro {
  return (wire, out) => branches[wire.index(branches.length, 'a union')]!(wire, out);
}

function arrayReader(readElement: ReadAvro): ReadAvro {
  return (wire, out) => {
    wire.enter();
    const elements = out.beginArray();
    for (let left = wire.blockCount(); left > 0; left = left - 1 || wire.blockCount()) {
      const start = wire.at;
      readElement(wire, elements.element());
      if (wire.at === start) wire.countEmpty(1);
    }
    elements.endArray();
    wire.leave();
  };
}

function mapReader(readValue: ReadAvro): ReadAvro {
  return (wire, out) => {
    wire.enter();
    const members = out.beginObject();
    for (let left = wire.blockCount(); left > 0; left = left - 1 || wire.blockCount()) {
      readValue(wire, members.member(wire.bytes, wire.sized(), wire.at));
    }
    members.endObject();
    wire.leave();
  };
}
