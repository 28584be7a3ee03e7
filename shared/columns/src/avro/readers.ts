import type { Type, types } from 'avsc';
import { MemberNames, type Place } from '../binary/member-names.ts';
import { Malformed, type Read, unzigzag32, unzigzag64, writeWhole } from '../binary/wire.ts';
import { INTEGER } from '../types/tokens.ts';
import type { Writer } from '../values/writer.ts';
import { logicalReader } from './logical-types.ts';
import type { AvroSchema } from './schema.ts';
import type { AvroWire } from './wire.ts';

export type ReadAvro = Read<AvroWire>;
/** A union's field has a reader for each branch. */
type FieldReader = ReadAvro | readonly ReadAvro[];

const readInt: ReadAvro = (wire, out) => out.integer(wire.int());
const readLong: ReadAvro = (wire, out) => writeWhole(out, wire.zigzag64());
const readString: ReadAvro = (wire, out) => out.text(wire.bytes, wire.sized(), wire.at);

const PRIMITIVES: Readonly<Record<string, ReadAvro>> = {
  null: (_, out) => out.null(),
  boolean: readBoolean,
  int: readInt,
  long: readLong,
  float: (wire, out) => out.float32(wire.view.getFloat32(wire.take(4), true)),
  double: (wire, out) => out.float(wire.view.getFloat64(wire.take(8), true)),
  bytes: (wire, out) => out.bytes(wire.bytes, wire.sized(), wire.at),
  string: readString,
};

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

  private branchesOf(union: Type): ReadAvro[] {
    return (union as types.WrappedUnionType).types.map((branch) => this.readerOf(branch));
  }

  private compileRecord(type: types.RecordType): ReadAvro {
    const names = new MemberNames(this.definitions.get(type)!.fields!.map(({ name }) => name));
    // The reader is on file before its fields are compiled, since they may refer to it.
    const fields: FieldReader[] = [];
    const read = recordReader(names, fields);
    this.records.set(type, read);
    for (const { type: own } of type.fields) {
      fields.push(own.typeName.startsWith('union') ? this.branchesOf(own) : this.readerOf(own));
    }
    return read;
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
  return (wire, out) => chooseBranch(wire, branches)(wire, out);
}

function chooseBranch(wire: AvroWire, branches: readonly ReadAvro[]): ReadAvro {
  return branches[wire.index(branches.length, 'a union')]!;
}

function recordReader(names: MemberNames, fields: readonly FieldReader[]): ReadAvro {
  return (wire, out) => {
    const start = wire.at;
    wire.enter();
    const members = out.beginObject();
    const places = names.placesIn(members);
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index]!;
      readField(wire, typeof field === 'function' ? field : chooseBranch(wire, field), places[index]!);
    }
    members.endObject();
    wire.leave();
    if (wire.at === start) wire.countEmpty(fields.length);
  };
}

/** The commonest values go straight into their lane. */
function readField(wire: AvroWire, read: ReadAvro, place: Place): void {
  const { lane } = place;
  if (read === readString) {
    const start = wire.sized();
    if (!lane?.offer(start, wire.at)) place.begin().text(wire.bytes, start, wire.at);
  } else if (read === readInt || read === readLong) {
    const start = wire.at;
    const low = wire.varint();
    if (wire.high === 0 && lane?.offer(unzigzag32(low), INTEGER)) return;
    if (read === readLong) writeWhole(place.begin(), unzigzag64(low, wire.high));
    else {
      wire.at = start;
      readInt(wire, place.begin());
    }
  } else read(wire, place.begin());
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
