import type { Type } from 'protobufjs';
import { writeDecimal } from '../binary/decimal.ts';
import { Malformed, signed64 } from '../binary/wire.ts';
import type { Column } from '../types/column.ts';
import type { Writer } from '../values/writer.ts';
import { inOrderReader, type WriteWords } from './in-order.ts';
import type { CompiledField, TryRead, WriteFound } from './message.ts';

interface Readers {
  readonly write: WriteFound;
  readonly readInOrder?: TryRead;
}

type MakeReaders = (fields: readonly CompiledField[]) => Readers;

const BILLION = 1_000_000_000;
const WRAPPED = { Double: 'double', Float: 'float', Bool: 'bool', String: 'string', Bytes: 'bytes' };
const WRAPPED_INTEGERS = { Int64: 'int64', UInt64: 'uint64', Int32: 'int32', UInt32: 'uint32' };

/** Messages that stand for one value, by name and the types of their fields, which a namesake may not share. */
const WELL_KNOWN = new Map<string, MakeReaders>([
  ['.google.protobuf.Timestamp(int64,int32)', fromWords(timestamp)],
  ['.google.protobuf.Duration(int64,int32)', fromWords(duration)],
  ['.google.protobuf.Struct(Value{})', onlyField],
  ['.google.protobuf.ListValue(Value[])', onlyField],
  ['.google.protobuf.Value(NullValue,double,string,bool,Struct,ListValue)', fieldThatIsSet],
  ['.google.type.Date(int32,int32,int32)', fromWords(date)],
  ['.google.type.TimeOfDay(int32,int32,int32,int32)', fromWords(timeOfDay)],
  ['.google.type.Decimal(string)', onlyField],
  ['.confluent.type.Decimal(bytes,uint32,int32)', decimal],
  ...Object.entries({ ...WRAPPED, ...WRAPPED_INTEGERS }).map(([name, type]): [string, MakeReaders] => [
    `.google.protobuf.${name}Value(${type})`,
    onlyField,
  ]),
]);

export function wellKnownReaders(type: Type, fields: readonly CompiledField[]): Readers | undefined {
  const types = type.fieldsArray.map(
    ({ type, resolvedType, map, repeated }) => `${resolvedType?.name ?? type}${map ? '{}' : repeated ? '[]' : ''}`,
  );
  return WELL_KNOWN.get(`${type.fullName}(${types.join()})`)?.(fields);
}

function onlyField([field]: readonly CompiledField[]): Readers {
  const { write, slot } = field!;
  return { write: (wire, out, frame) => write(wire, out, frame + slot) };
}

function fieldThatIsSet(fields: readonly CompiledField[]): Readers {
  const write: WriteFound = (wire, out, frame) => {
    const field = fields.find(({ slot }) => wire.words[frame + slot] !== 0);
    if (field === undefined) out.null();
    else field.write(wire, out, frame + field.slot);
  };
  return { write };
}

function decimal([value, , scale]: readonly CompiledField[]): Readers {
  const write: WriteFound = ({ bytes, words }, out, frame) => {
    const slot = frame + value!.slot;
    writeDecimal(out, bytes, words[slot + 1]!, words[slot + 2]!, words[frame + scale!.slot + 1]!);
  };
  return { write };
}

/** For messages that hold only integers. */
function fromWords(writeWords: WriteWords): MakeReaders {
  return (fields) => ({
    write: ({ words }, out, frame) =>
      writeWords(out, ...fields.flatMap(({ slot }) => [words[frame + slot + 1]!, words[frame + slot + 2]!])),
    readInOrder: inOrderReader(fields, writeWords),
  });
}

/** Nanoseconds need a bigint. A column of times is spared that, but one of numbers must always get the same unit. */
function timestamp(out: Writer, low: number, high: number, nanos: number): void {
  checkNanos(nanos, 'Timestamp');
  const takesAnyUnit = (out as Partial<Column>).family === 'time';
  if (takesAnyUnit && high === 0 && nanos % 1000 === 0) out.time((low >>> 0) * 1e6 + nanos / 1000, 6, 'instant');
  else out.time(nanoseconds(signed64(low, high), nanos), 9, 'instant');
}

/** As a number of seconds. */
function duration(out: Writer, low: number, high: number, nanos: number): void {
  let unscaled = nanoseconds(signed64(low, high), nanos);
  let scale = 9;
  for (; scale > 0 && unscaled % 10n === 0n; scale--) unscaled /= 10n;
  out.decimal(unscaled, scale);
}

/** As text, so that the column judges a date that does not exist, or that lacks its year or day. */
function date(out: Writer, ...[year, , month, , day]: number[]): void {
  out.string(`${padded(year!, 4)}-${padded(month!, 2)}-${padded(day!, 2)}`);
}

function timeOfDay(out: Writer, ...[hours, , minutes, , seconds, , nanos]: number[]): void {
  checkNanos(nanos!, 'TimeOfDay');
  const clock = `${padded(hours!, 2)}:${padded(minutes!, 2)}:${padded(seconds!, 2)}`;
  out.string(nanos === 0 ? clock : `${clock}.${padded(nanos!, 9)}`);
}

function checkNanos(nanos: number, type: string): void {
  if (nanos < 0 || nanos >= BILLION) throw new Malformed(`a ${type} has ${nanos} nanoseconds`);
}

function nanoseconds(seconds: number | bigint, nanos: number): bigint {
  return BigInt(seconds) * 1_000_000_000n + BigInt(nanos);
}

function padded(value: number, width: number): string {
  return String(value).padStart(width, '0');
}
