import type { Scenario } from '../scenario.ts';
import { backfill } from './backfill.ts';
import { backlog } from './backlog.ts';
import { dedupe } from './dedupe.ts';
import { garbage } from './garbage.ts';
import { http, httpSingle } from './http.ts';
import { idle } from './idle.ts';
import { kafkaInputs } from './kafka-inputs.ts';
import { latency } from './latency.ts';
import { letters } from './letters.ts';
import { partitions } from './partitions.ts';
import { parts } from './parts.ts';
import { poison } from './poison.ts';
import { rebalance } from './rebalance.ts';
import { routes } from './routes.ts';
import { speed } from './speed.ts';
import { streams } from './streams.ts';
import { workers } from './workers.ts';

export const SCENARIOS: Record<string, Scenario> = {
  speed,
  ...kafkaInputs,
  poison,
  garbage,
  routes,
  dedupe,
  workers,
  http,
  'http-single': httpSingle,
  letters,
  backfill,
  latency,
  idle,
  backlog,
  streams,
  partitions,
  rebalance,
  parts,
};
