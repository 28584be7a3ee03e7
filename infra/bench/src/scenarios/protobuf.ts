import protobufjs from 'protobufjs';
import { comparedWithJson } from '../encoded-hits.ts';
import type { Scenario } from '../scenario.ts';

const SCHEMA = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Hit {
  google.protobuf.Timestamp ts = 1;
  uint32 tenant = 2;
  uint64 user_id = 3;
  string route = 4;
  string country = 5;
  uint32 status = 6;
  uint32 duration_ms = 7;
  uint32 bytes = 8;
  string trace_id = 9;
}`;
const IMPORTS = new protobufjs.Root().loadSync('google/protobuf/timestamp.proto');
const HIT = protobufjs.parse(SCHEMA, IMPORTS, { keepCase: true }).root.lookupType('Hit');
const FIRST_MESSAGE = Buffer.of(0);

export const protobuf: Scenario = comparedWithJson({
  format: 'protobuf',
  schema: SCHEMA,
  encode: (event) => {
    const ts = { seconds: Math.floor(event.ts / 1000), nanos: (event.ts % 1000) * 1e6 };
    return Buffer.concat([FIRST_MESSAGE, HIT.encode({ ...event, ts }).finish()]);
  },
});
