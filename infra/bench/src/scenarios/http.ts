import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createKafkaClient } from '@viewgate/kafka';
import { type Bench, check } from '../bench.ts';
import { kafkaEngine } from '../engine.ts';
import { Hits } from '../hits.ts';
import { postAll, requestsOf } from '../http-load.ts';
import type { Measurement } from '../measurement.ts';
import { memoryTarget, rateTarget, type Scenario } from '../scenario.ts';
import { type Viewgate, withViewgate } from '../viewgate.ts';

const PARTITIONS = 8;
const CONNECTIONS = { batches: 8, singles: 100 };
/** Single events are this much fewer than a full workload's. */
const SINGLES_SHARE = 1 / 10;

type Load = (port: number) => Promise<Measurement>;

/** Times the load against `viewgate run`. The topic is then consumed, so that the tables show what was accepted. */
async function accept(bench: Bench, hits: Hits, args: readonly string[], load: Load): Promise<Measurement> {
  const topic = `http_${Date.now()}`;
  const kafka = createKafkaClient({ brokers: bench.stack.brokers });
  await kafka.createTopic(topic, { partitions: PARTITIONS }).finally(() => kafka.close());
  const work = async (viewgate: Viewgate): Promise<Measurement> => {
    let loading: Promise<Measurement> | undefined;
    const { own } = await viewgate.command(['run', ...args], (line) => {
      if (!line.includes('"event":"listening"')) return;
      const { pid, address } = JSON.parse(line);
      loading = load(Number(new URL(address).port));
      void Promise.allSettled([loading]).then(() => process.kill(pid, 'SIGTERM'));
    });
    if (!loading) throw new Error('viewgate run logged no "listening" event');
    const measurement = await loading;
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

// The targets are for accepting. The last row of each table shows what is left while the same thread also consumes.

export const http: Scenario<'ingest alone' | 'ingest and consuming', 'Kafka engine'> = {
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
  targets: (measured) => [
    rateTarget('ingest alone / Kafka engine', measured['ingest alone'], measured['Kafka engine'], 1),
    memoryTarget('ingest and consuming', measured['ingest and consuming']),
  ],
};

export const httpSingle: Scenario<'empty fastify route' | 'ingest alone' | 'ingest and consuming'> = {
  description: 'events accepted over HTTP, one to a request',
  async measure(bench) {
    const hits = new Hits(bench, { rows: Math.ceil(bench.rows * SINGLES_SHARE) });
    const requests = await requestsOf(hits, 1);
    const load: Load = (port) => postAll(port, requests, CONNECTIONS.singles);
    return {
      'empty fastify route': await emptyRoute(bench, load),
      'ingest alone': await accept(bench, hits, ['--only', 'ingest'], load),
      'ingest and consuming': await accept(bench, hits, [], load),
    };
  },
  targets: (measured) => [
    rateTarget('ingest alone / empty route', measured['ingest alone'], measured['empty fastify route'], 0.5),
  ],
};
