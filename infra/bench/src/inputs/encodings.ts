import avsc from 'avsc';
import protobufjs from 'protobufjs';
import type { Bench } from '../bench.ts';
import type { EngineReader } from '../engine.ts';
import { digestOf, type Spelling } from '../workload.ts';

const AVRO_SCHEMA = JSON.stringify({
  type: 'record',
  name: 'Hit',
  fields: [
    { name: 'ts', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'tenant', type: 'int' },
    { name: 'user_id', type: 'long' },
    { name: 'route', type: 'string' },
    { name: 'country', type: 'string' },
    { name: 'status', type: 'int' },
    { name: 'duration_ms', type: 'int' },
    { name: 'bytes', type: 'int' },
    { name: 'trace_id', type: 'string' },
  ],
});
const AVRO_HIT = avsc.Type.forSchema(JSON.parse(AVRO_SCHEMA));

export const AVRO: Spelling = registered('avro', AVRO_SCHEMA, (event) => AVRO_HIT.toBuffer(event).toString('hex'));
export const AVRO_READER: EngineReader = {
  format: 'AvroConfluent',
  settings: ({ stack }) => `format_avro_schema_registry_url = '${stack.registry}'`,
};

const PROTO_FIELDS = `uint32 tenant = 2; uint64 user_id = 3; string route = 4; string country = 5; uint32 status = 6;
  uint32 duration_ms = 7; uint32 bytes = 8; string trace_id = 9;`;
const PROTO_SCHEMA = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Hit { google.protobuf.Timestamp ts = 1; ${PROTO_FIELDS} }`;
/** The same on the wire, with no import for the server to find. */
const PLAIN_PROTO_SCHEMA = `syntax = "proto3";
message Hit { message Time { int64 seconds = 1; int32 nanos = 2; } Time ts = 1; ${PROTO_FIELDS} }`;
const PROTO_HIT = protobufjs.parse(PLAIN_PROTO_SCHEMA, { keepCase: true }).root.lookupType('Hit');
const FIRST_MESSAGE = '00';

export const PROTOBUF: Spelling = registered('protobuf', PROTO_SCHEMA, (event) => {
  const ts = { seconds: Math.floor(event.ts / 1000), nanos: (event.ts % 1000) * 1e6 };
  return FIRST_MESSAGE + Buffer.from(PROTO_HIT.encode({ ...event, ts }).finish()).toString('hex');
});
export const PROTOBUF_READER: EngineReader = {
  format: 'ProtobufSingle',
  queue: (columns) => columns.replace("ts DateTime64(3, 'UTC')", 'ts_seconds Int64, ts_nanos Int32'),
  select: () =>
    "fromUnixTimestamp64Milli(ts_seconds * 1000 + intDiv(ts_nanos, 1000000), 'UTC'), * EXCEPT (ts_seconds, ts_nanos)",
  settings: () => `kafka_schema_registry_skip_bytes = 6, format_schema_source = 'string',
    format_schema = '${PLAIN_PROTO_SCHEMA.replaceAll('\n', ' ')}', format_schema_message_name = 'Hit'`,
};

/** Hits behind a registry header. `toHex` gives what follows the schema's id, from `ts` in epoch milliseconds. */
function registered(format: 'avro' | 'protobuf', schema: string, toHex: (event: { ts: number }) => string): Spelling {
  const name = `${format}_${digestOf(schema)}`;
  return {
    name,
    format,
    hex: true,
    async prepare(bench) {
      const header = (await register(bench, name, format, schema)).toString(16).padStart(10, '0');
      return (json) => {
        const event = JSON.parse(json);
        event.ts = Date.parse(event.ts);
        return header + toHex(event);
      };
    },
  };
}

async function register({ stack }: Bench, subject: string, format: string, schema: string): Promise<number> {
  const response = await fetch(`${stack.registry}/subjects/${subject}/versions`, {
    method: 'POST',
    headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
    body: JSON.stringify({ schemaType: format.toUpperCase(), schema }),
  });
  if (!response.ok) throw new Error(`The registry refused the ${format} schema: ${await response.text()}`);
  return ((await response.json()) as { id: number }).id;
}
