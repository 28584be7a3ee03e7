import avsc from 'avsc';
import { comparedWithJson } from '../encoded-hits.ts';
import type { Scenario } from '../scenario.ts';

const SCHEMA = JSON.stringify({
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
const HIT = avsc.Type.forSchema(JSON.parse(SCHEMA));

export const avro: Scenario = comparedWithJson({
  format: 'avro',
  schema: SCHEMA,
  encode: (event) => HIT.toBuffer(event),
});
