import type { Enum } from 'protobufjs';
import { type Read, readDouble, readFloat, signed64, unsigned64, writeWhole } from '../binary/wire.ts';
import type { Writer } from '../values/writer.ts';
import { FIXED_32, FIXED_64, type ProtobufWire, SIZED, VARINT } from './wire.ts';

export interface Scalar {
  readonly wireType: number;
  readonly read: Read<ProtobufWire>;
  /** Makes the writing of an absent value: the default as the schema spells it, or with none, the type's zero. */
  readonly absent: (declared: string | undefined) => (out: Writer) => void;
  /** The value as a map's key, for the types that may be one and are not text already. */
  readonly key?: (wire: ProtobufWire) => number | bigint | boolean;
}

function whole(wireType: number, decode: (wire: ProtobufWire) => number | bigint, read: Read<ProtobufWire>): Scalar {
  return { wireType, read, key: decode, absent: absentWhole };
}

function absentWhole(declared = '0'): (out: Writer) => void {
  const exact = declared.startsWith('-') ? -BigInt(declared.slice(1)) : BigInt(declared);
  const value = Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  return (out) => writeWhole(out, value);
}

const int32 = (wire: ProtobufWire): number => wire.varint();
const uint32 = (wire: ProtobufWire): number => wire.varint() >>> 0;
const sint32 = (wire: ProtobufWire): number => {
  const zigzag = wire.varint();
  return (zigzag >>> 1) ^ -(zigzag & 1);
};
const int64 = (wire: ProtobufWire): number | bigint => wire.int64();
const uint64 = (wire: ProtobufWire): number | bigint => unsigned64(wire.varint(), wire.high);
const sint64 = (wire: ProtobufWire): number | bigint => wire.zigzag64();
const fixed32 = (wire: ProtobufWire): number => wire.fixed32() >>> 0;
const sfixed32 = (wire: ProtobufWire): number => wire.fixed32();
const fixed64 = (wire: ProtobufWire): number | bigint => unsigned64(wire.fixed32(), wire.fixed32());
const sfixed64 = (wire: ProtobufWire): number | bigint => signed64(wire.fixed32(), wire.fixed32());
const bool = (wire: ProtobufWire): boolean => (wire.varint() | wire.high) !== 0;

// Each `read` is spelled out, since closures of one function would share what the optimiser learns of their calls.
export const SCALARS: Readonly<Record<string, Scalar>> = {
  int32: whole(VARINT, int32, (wire, out) => out.integer(int32(wire))),
  uint32: whole(VARINT, uint32, (wire, out) => out.integer(uint32(wire))),
  sint32: whole(VARINT, sint32, (wire, out) => out.integer(sint32(wire))),
  int64: whole(VARINT, int64, (wire, out) => writeWhole(out, int64(wire))),
  uint64: whole(VARINT, uint64, (wire, out) => writeWhole(out, uint64(wire))),
  sint64: whole(VARINT, sint64, (wire, out) => writeWhole(out, sint64(wire))),
  fixed32: whole(FIXED_32, fixed32, (wire, out) => out.integer(fixed32(wire))),
  sfixed32: whole(FIXED_32, sfixed32, (wire, out) => out.integer(sfixed32(wire))),
  fixed64: whole(FIXED_64, fixed64, (wire, out) => writeWhole(out, fixed64(wire))),
  sfixed64: whole(FIXED_64, sfixed64, (wire, out) => writeWhole(out, sfixed64(wire))),
  bool: {
    wireType: VARINT,
    read: (wire, out) => out.bool(bool(wire)),
    key: bool,
    absent: (declared) => (out) => out.bool(declared === 'true'),
  },
  float: {
    wireType: FIXED_32,
    read: readFloat,
    absent: (declared) => (out) => out.float32(Math.fround(Number(declared ?? 0))),
  },
  double: { wireType: FIXED_64, read: readDouble, absent: (declared) => (out) => out.float(Number(declared ?? 0)) },
  string: {
    wireType: SIZED,
    read: (wire, out) => out.text(wire.bytes, wire.sized(), wire.at),
    absent: (declared) => {
      const text = Buffer.from(declared ?? '');
      return (out) => out.text(text, 0, text.length);
    },
  },
  bytes: {
    wireType: SIZED,
    read: (wire, out) => out.bytes(wire.bytes, wire.sized(), wire.at),
    absent: (declared) => {
      const bytes = Buffer.from(declared ?? '', 'latin1');
      return (out) => out.bytes(bytes, 0, bytes.length);
    },
  },
};

export function enumScalar({ values, fullName }: Enum): Scalar {
  // Reversed, so that the first of several aliases names the number.
  const members = Object.entries(values).reverse();
  const names = new Map(members.map(([name, number]) => [number, Buffer.from(name)]));
  const write =
    fullName === '.google.protobuf.NullValue'
      ? (out: Writer): void => out.null()
      : (out: Writer, number: number): void => out.symbol(names.get(number) ?? Buffer.from(String(number)), number);
  return {
    wireType: VARINT,
    read: (wire, out) => write(out, wire.varint()),
    absent: (declared) => {
      const number = declared === undefined ? members.at(-1)?.[1] : values[declared];
      if (number === undefined) throw new Error(`enum ${fullName.slice(1)} has no value ${declared ?? 'at all'}`);
      return (out) => write(out, number);
    },
  };
}
