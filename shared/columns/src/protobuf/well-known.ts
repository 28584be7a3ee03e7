import type { Type } from 'protobufjs';
import { writeDecimal } from '../binary/decimal.ts';
import { Malformed, signed64 } from '../binary/wire.ts';
import { Column } from '../types/column.ts';
import type { Writer } from '../values/writer.ts';
import type { WriteFound } from './fields.ts';
import type { WriteScalar } from './scalars.ts';
import type { Scanner } from './scanner.ts';

export interface CompiledField {
  readonly name: string;
  readonly slot: number;
  /** A missing field leaves its column to the table's DEFAULT. */
  readonly whenAbsent: 'default' | 'missing' | 'malformed';
  readonly write: WriteFound;
  /** A shorter way, for a single scalar with no declared default. */
  readonly writeScalar: WriteScalar | undefined;
}

type MakeWriter = (fields: readonly CompiledField[]) => WriteFound;

const BILLION = 1_000_000_000;
const WRAPPED = { Double: 'double', Float: 'float', Bool: 'bool', String: 'string', Bytes: 'bytes' };
const WRAPPED_INTEGERS = { Int64: 'int64', UInt64: 'uint64', Int32: 'int32', UInt32: 'uint32' };

/** Messages that stand for one value, by name and the types of their fields, which a namesake may not share. */
const WELL_KNOWN = new Map<string, MakeWriter>([
  ['.google.protobuf.Timestamp(int64,int32)', timestamp],
  ['.google.protobuf.Duration(int64,int32)', duration],
  ['.google.protobuf.Struct(Value{})', onlyField],
  ['.google.protobuf.ListValue(Value[])', onlyField],
  ['.google.protobuf.Value(NullValue,double,string,bool,Struct,ListValue)', fieldThatIsSet],
  ['.google.type.Date(int32,int32,int32)', date],
  ['.google.type.TimeOfDay(int32,int32,int32,int32)', timeOfDay],
  ['.google.type.Decimal(string)', onlyField],
  ['.confluent.type.Decimal(bytes,uint32,int32)', decimal],
  ...Object.entries({ ...WRAPPED, ...WRAPPED_INTEGERS }).map(([name, type]): [string, MakeWriter] => [
    `.google.protobuf.${name}Value(${type})`,
    onlyField,
  ]),
]);

export function wellKnownWriter(type: Type, fields: readonly CompiledField[]): WriteFound | undefined {
  const types = type.fieldsArray.map(
    ({ type, resolvedType, map, repeated }) => `${resolvedType?.name ?? type}${map ? '{}' : repeated ? '[]' : ''}`,
  );
  return WELL_KNOWN.get(`${type.fullName}(${types.join()})`)?.(fields);
}

function onlyField([field]: readonly CompiledField[]): WriteFound {
  const { write, slot } = field!;
  return (wire, out, frame) => write(wire, out, frame + slot);
}

function fieldThatIsSet(fields: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    const field = fields.find(({ slot }) => wire.words[frame + slot] !== 0);
    if (field === undefined) out.null();
    else field.write(wire, out, frame + field.slot);
  };
}

function timestamp([seconds, nanos]: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    const fraction = int32(wire, frame, nanos);
    if (fraction < 0 || fraction >= BILLION) throw new Malformed(`a Timestamp has ${fraction} nanoseconds`);
    writeInstant(out, int64(wire, frame, seconds), fraction);
  };
}

/** Nanoseconds need a bigint. A column of times is spared that, but one of numbers must always get the same unit. */
function writeInstant(out: Writer, seconds: number | bigint, nanos: number): void {
  const micros = Number(seconds) * 1e6 + nanos / 1000;
  const takesAnyUnit = out instanceof Column && out.family === 'time';
  if (takesAnyUnit && nanos % 1000 === 0 && Math.abs(micros) < 9e15) out.time(micros, 6, 'instant');
  else out.time(nanoseconds(seconds, nanos), 9, 'instant');
}

/** As a number of seconds. */
function duration([seconds, nanos]: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    let unscaled = nanoseconds(int64(wire, frame, seconds), int32(wire, frame, nanos));
    let scale = 9;
    for (; scale > 0 && unscaled % 10n === 0n; scale--) unscaled /= 10n;
    out.decimal(unscaled, scale);
  };
}

/** As text, so that the column judges a date that does not exist, or that lacks its year or day. */
function date([year, month, day]: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    const part = (field: CompiledField | undefined, width: number): string => padded(int32(wire, frame, field), width);
    out.string(`${part(year, 4)}-${part(month, 2)}-${part(day, 2)}`);
  };
}

function timeOfDay([hours, minutes, seconds, nanos]: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    const clock = [hours, minutes, seconds].map((field) => padded(int32(wire, frame, field), 2)).join(':');
    const fraction = int32(wire, frame, nanos);
    if (fraction < 0 || fraction >= BILLION) throw new Malformed(`a TimeOfDay has ${fraction} nanoseconds`);
    out.string(fraction === 0 ? clock : `${clock}.${padded(fraction, 9)}`);
  };
}

function decimal([value, , scale]: readonly CompiledField[]): WriteFound {
  return (wire, out, frame) => {
    const slot = frame + value!.slot;
    writeDecimal(out, wire.bytes, wire.words[slot + 1]!, wire.words[slot + 2]!, int32(wire, frame, scale));
  };
}

function int32(wire: Scanner, frame: number, field: CompiledField | undefined): number {
  return wire.words[frame + field!.slot + 1]!;
}

function int64(wire: Scanner, frame: number, field: CompiledField | undefined): number | bigint {
  return signed64(int32(wire, frame, field), wire.words[frame + field!.slot + 2]!);
}

function nanoseconds(seconds: number | bigint, nanos: number): bigint {
  return BigInt(seconds) * 1_000_000_000n + BigInt(nanos);
}

function padded(value: number, width: number): string {
  return String(value).padStart(width, '0');
}
