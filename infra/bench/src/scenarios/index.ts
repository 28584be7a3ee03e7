import type { Scenario } from '../scenario.ts';
import { avro } from './avro.ts';
import { dedupe } from './dedupe.ts';
import { http, httpSingle } from './http.ts';
import { letters } from './letters.ts';
import { parts } from './parts.ts';
import { poison } from './poison.ts';
import { protobuf } from './protobuf.ts';
import { speed } from './speed.ts';

export const SCENARIOS: Record<string, Scenario> = {
  speed,
  poison,
  letters,
  avro,
  protobuf,
  http,
  'http-single': httpSingle,
  dedupe,
  parts,
};
