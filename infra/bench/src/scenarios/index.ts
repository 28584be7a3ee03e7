import type { Scenario } from '../scenario.ts';
import { dedupe } from './dedupe.ts';
import { http, httpSingle } from './http.ts';
import { kafkaInputs } from './kafka-inputs.ts';
import { letters } from './letters.ts';
import { parts } from './parts.ts';
import { poison } from './poison.ts';
import { speed } from './speed.ts';

export const SCENARIOS: Record<string, Scenario> = {
  speed,
  ...kafkaInputs,
  poison,
  letters,
  http,
  'http-single': httpSingle,
  dedupe,
  parts,
};
