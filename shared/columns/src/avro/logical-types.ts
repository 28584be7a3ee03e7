import type { Type, types } from 'avsc';
import { writeDecimal } from '../binary/decimal.ts';
import { MemberNames } from '../binary/member-names.ts';
import { Malformed, type Read } from '../binary/wire.ts';
import type { TimeKind, Writer } from '../values/writer.ts';
import type { Definition } from './schema.ts';
import type { AvroWire } from './wire.ts';

/** By `logicalType`, or by the `connect.name` that Kafka Connect and Debezium give instead. */
const TIMES = new Map<string | undefined, readonly [scale: number, kind: TimeKind]>([
  ['date', [0, 'date']],
  ['time-millis', [3, 'clock']],
  ['time-micros', [6, 'clock']],
  ['timestamp-millis', [3, 'instant']],
  ['timestamp-micros', [6, 'instant']],
  ['timestamp-nanos', [9, 'instant']],
  ['local-timestamp-millis', [3, 'local']],
  ['local-timestamp-micros', [6, 'local']],
  ['local-timestamp-nanos', [9, 'local']],
  ['org.apache.kafka.connect.data.Date', [0, 'date']],
  ['org.apache.kafka.connect.data.Time', [3, 'clock']],
  ['org.apache.kafka.connect.data.Timestamp', [3, 'instant']],
  ['io.debezium.time.Date', [0, 'date']],
  ['io.debezium.time.Time', [3, 'clock']],
  ['io.debezium.time.MicroTime', [6, 'clock']],
  ['io.debezium.time.NanoTime', [9, 'clock']],
  ['io.debezium.time.Timestamp', [3, 'local']],
  ['io.debezium.time.MicroTimestamp', [6, 'local']],
  ['io.debezium.time.NanoTimestamp', [9, 'local']],
]);

const DURATION_PARTS = new MemberNames(['months', 'days', 'milliseconds']);

/** Undefined where the annotation is unknown or does not suit the type, which Avro says to ignore. */
export function logicalReader(type: Type, definition: Definition): Read<AvroWire> | undefined {
  const { logicalType } = definition;
  switch (type.typeName) {
    case 'int':
    case 'long': {
      const time = TIMES.get(logicalType) ?? TIMES.get(definition['connect.name']);
      return time && timeReader(...time);
    }
    case 'bytes':
      if (logicalType === 'decimal') return decimalReader(definition, undefined);
      return logicalType === 'big-decimal' ? readBigDecimal : undefined;
    case 'fixed': {
      const { size } = type as types.FixedType;
      if (logicalType === 'decimal') return decimalReader(definition, size);
      if (logicalType === 'uuid' && size === 16) return readUuid;
      return logicalType === 'duration' && size === 12 ? readDuration : undefined;
    }
    default:
      return isVariableScaleDecimal(type) ? readVariableScaleDecimal : undefined;
  }
}

function timeReader(scale: number, kind: TimeKind): Read<AvroWire> {
  return (wire, out) => out.time(wire.zigzag64(), scale, kind);
}

function decimalReader(definition: Definition, size: number | undefined): Read<AvroWire> {
  const scale = Number(definition.scale ?? 0);
  if (!Number.isInteger(scale)) throw new Error(`a decimal has the scale ${JSON.stringify(definition.scale)}`);
  return (wire, out) => {
    const start = size === undefined ? wire.sized() : wire.take(size);
    writeDecimal(out, wire.bytes, start, wire.at, scale);
  };
}

/** Bytes that hold the unscaled value as bytes, then the scale as an int. */
function readBigDecimal(wire: AvroWire, out: Writer): void {
  const content = wire.sized();
  const contentEnd = wire.at;
  wire.at = content;
  const start = wire.sized();
  const end = wire.at;
  const scale = wire.int();
  if (wire.at !== contentEnd) throw new Malformed('the parts of a big-decimal do not add up to its length');
  writeDecimal(out, wire.bytes, start, end, scale);
}

/** What Debezium sends for a NUMERIC that has no declared scale. */
function isVariableScaleDecimal(type: Type): boolean {
  if (type.name !== 'io.debezium.data.VariableScaleDecimal' || type.typeName !== 'record') return false;
  return (type as types.RecordType).fields.map((field) => field.type.typeName).join() === 'int,bytes';
}

function readVariableScaleDecimal(wire: AvroWire, out: Writer): void {
  const scale = wire.int();
  const start = wire.sized();
  writeDecimal(out, wire.bytes, start, wire.at, scale);
}

function readUuid(wire: AvroWire, out: Writer): void {
  const hex = wire.bytes.toString('hex', wire.take(16), wire.at);
  out.string(`${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`);
}

function readDuration(wire: AvroWire, out: Writer): void {
  const members = out.beginObject();
  for (const place of DURATION_PARTS.placesIn(members)) place.begin().integer(wire.fixed32() >>> 0);
  members.endObject();
}
