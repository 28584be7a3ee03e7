import type { Enum } from 'protobufjs';
import { signed64, unzigzag32, unzigzag64, writeWhole } from '../binary/wire.ts';
import type { Writer } from '../values/writer.ts';
import { FIXED_32, FIXED_64, SIZED, VARINT } from './wire.ts';

/** Writes a value from the two words that the wire gave for it. Two zeros are the zero of every type. */
export type WriteScalar = (out: Writer, low: number, high: number, bytes: Buffer) => void;

export interface Scalar {
  readonly wireType: number;
  readonly write: WriteScalar;
  /** Makes the writer of a default, from the schema's spelling of it. */
  readonly constant: (text: string) => (out: Writer) => void;
  /** The value as a map's key, for the types that may be one and are not text already. */
  readonly key?: (low: number, high: number) => number | bigint | boolean;
  /** Set if the two words are a string's token, or if the first is the value wherever both are small. */
  readonly plain?: 'text' | 'integer';
}

const bits = new DataView(new ArrayBuffer(8));

const signed32 = (low: number): number => low;
const unsigned32 = (low: number): number => low >>> 0;

function unsigned64(low: number, high: number): number | bigint {
  return high >= 0 ? signed64(low, high) : BigInt.asUintN(64, BigInt(signed64(low, high)));
}

function floatBits(low: number, high: number): DataView {
  bits.setInt32(0, low, true);
  bits.setInt32(4, high, true);
  return bits;
}

function wholeConstant(text: string): (out: Writer) => void {
  const exact = text.startsWith('-') ? -BigInt(text.slice(1)) : BigInt(text);
  const value = Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
  return (out) => writeWhole(out, value);
}

function whole(key: Scalar['key'], write: WriteScalar, plain?: 'integer'): Scalar {
  return { wireType: VARINT, write, constant: wholeConstant, key, plain };
}

// Each `write` is spelled out, since closures of one function would share what the optimiser learns of their calls.
const int32 = whole(signed32, (out, low) => out.integer(low), 'integer');
const uint32 = whole(unsigned32, (out, low) => out.integer(unsigned32(low)), 'integer');
const int64 = whole(signed64, (out, low, high) => writeWhole(out, signed64(low, high)), 'integer');
const uint64 = whole(unsigned64, (out, low, high) => writeWhole(out, unsigned64(low, high)), 'integer');

export const SCALARS: Readonly<Record<string, Scalar>> = {
  int32,
  uint32,
  int64,
  uint64,
  sint32: whole(unzigzag32, (out, low) => out.integer(unzigzag32(low))),
  sint64: whole(unzigzag64, (out, low, high) => writeWhole(out, unzigzag64(low, high))),
  fixed32: { ...uint32, wireType: FIXED_32 },
  sfixed32: { ...int32, wireType: FIXED_32 },
  fixed64: { ...uint64, wireType: FIXED_64 },
  sfixed64: { ...int64, wireType: FIXED_64 },
  bool: {
    wireType: VARINT,
    write: (out, low, high) => out.bool((low | high) !== 0),
    constant: (text) => (out) => out.bool(text === 'true'),
    key: (low, high) => (low | high) !== 0,
  },
  float: {
    wireType: FIXED_32,
    write: (out, low, high) => out.float32(floatBits(low, high).getFloat32(0, true)),
    constant: (text) => (out) => out.float32(Math.fround(Number(text))),
  },
  double: {
    wireType: FIXED_64,
    write: (out, low, high) => out.float(floatBits(low, high).getFloat64(0, true)),
    constant: (text) => (out) => out.float(Number(text)),
  },
  string: {
    wireType: SIZED,
    write: (out, start, end, bytes) => out.text(bytes, start, end),
    constant: (text) => (out) => out.string(text),
    plain: 'text',
  },
  bytes: {
    wireType: SIZED,
    write: (out, start, end, bytes) => out.bytes(bytes, start, end),
    constant: (text) => (out) => out.bytes(Buffer.from(text, 'latin1'), 0, text.length),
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
    write,
    constant: (name) => {
      const number = values[name];
      if (number === undefined) throw new Error(`enum ${fullName.slice(1)} has no value ${name}`);
      return (out) => write(out, number);
    },
  };
}
