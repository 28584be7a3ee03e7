import { fork } from 'node:child_process';
import { once } from 'node:events';
import { type Bench, check } from '../bench.ts';
import { kafkaEngine } from '../engine.ts';
import { Hits } from '../hits.ts';
import { postAll, requestsOf } from '../http-load.ts';
import type { Measurement } from '../measurement.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { emptyTopic } from '../steady.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

const CONNECTIONS = { batches: 8, singles: 100 };
/** Single events are this much fewer than a full workload's. */
const SINGLES_SHARE = 1 / 10;

type Load = (port: number) => Promise<Measurement>;

/** Times the load against `viewgate run`. The topic is then consumed, so that the tables show what was accepted. */
async function accept(bench: Bench, hits: Hits, args: readonly string[], load: Load): Promise<Measurement> {
  const topic = await emptyTopic(bench, hits);
  const work = async (viewgate: Viewgate): Promise<Measurement> => {
    const [measurement, { own }] = await viewgate.serve(args, 'listening', ({ address }) =>
      load(Number(new URL(`${address}`).port)),
    );
    check('the number of accepted events', measurement.rows, hits.rows);
    await viewgate.command(['run', '--until-caught-up']);
    return { ...measurement, own };
  };
  return withViewgate(bench, hits, work, { topic });
}

async function emptyRoute(bench: Bench, load: Load): Promise<Measurement> {
  bench.progress('running an empty fastify route');
  const server = fork(new URL('../empty-route.js', import.meta.url), { execArgv: [] });
  const [port] = await once(server, 'message');
  return load(port).finally(() => server.disconnect());
}

/** `run --only ingest`, and plain `run`, which consumes what it accepts. Both are held to the same target. */
const MODES = ['ingest alone', 'ingest and consuming'] as const;
type Mode = (typeof MODES)[number];

export const http: Scenario<Mode, 'Kafka engine'> = {
  description: 'events accepted over HTTP, 1,000 to a request',
  async measure(bench) {
    const engine = await kafkaEngine(bench);
    const hits = new Hits(bench);
    const requests = await requestsOf(hits, 1_000);
    const load: Load = (port) => postAll(port, requests, CONNECTIONS.batches);
    return {
      'Kafka engine': engine,
      'ingest alone': await accept(bench, hits, ['--only', 'ingest'], load),
      'ingest and consuming': await accept(bench, hits, [], load),
    };
  },
  targets: (measured) =>
    MODES.flatMap((mode) => [
      rateTarget(`${mode} / Kafka engine`, measured[mode], measured['Kafka engine'], 1),
      memoryTarget(mode, measured[mode]),
    ]),
};

export const httpSingle: Scenario<Mode, 'empty fastify route'> = {
  description: 'events accepted over HTTP, one to a request',
  async measure(bench) {
    const hits = new Hits(bench, { rows: Math.ceil(bench.rows * SINGLES_SHARE) });
    const requests = await requestsOf(hits, 1);
    const load: Load = (port) => postAll(port, requests, CONNECTIONS.singles);
    return {
      'empty fastify route': await bench.peer('empty route', () => emptyRoute(bench, load)),
      'ingest alone': await accept(bench, hits, ['--only', 'ingest'], load),
      'ingest and consuming': await accept(bench, hits, [], load),
    };
  },
  targets: (measured) =>
    MODES.map((mode) => rateTarget(`${mode} / empty route`, measured[mode], measured['empty fastify route'], 0.5)),
};
