// Import this only lazily: that makes it a file of its own in the bundle, which a thread can start from.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Config } from '@viewgate/core';
import { Connections } from '@viewgate/gateway';
import { pino } from 'pino';
import { refusalOf } from '../admin/refusal.ts';
import type { JobName, Reply } from './desk.ts';
import { Jobs } from './jobs.ts';

export const WORKER_URL = import.meta.url;

interface Order {
  readonly stream: string;
  readonly job: JobName;
  readonly request: never;
  readonly port: MessagePort;
}

function serve(config: Config, orders: MessagePort): void {
  const { streams } = new Connections(config, pino({ level: 'silent' }));
  const jobs = new Map(streams.map((context) => [context.stream.name, new Jobs(context, streams)]));
  orders.on('message', async ({ stream, job, request, port }: Order) => {
    const stopper = new AbortController();
    port.on('message', () => stopper.abort());
    const reply = (message: Reply): void => port.postMessage(message);
    const attention = { signal: stopper.signal, onProgress: (done: number) => reply({ kind: 'progress', done }) };
    try {
      reply({ kind: 'result', result: await jobs.get(stream)?.[job](request, attention) });
    } catch (error) {
      const refusal = refusalOf(error);
      reply(refusal ? { kind: 'refusal', status: refusal.status, body: refusal.body } : { kind: 'bug', error });
    }
  });
}

if (parentPort && workerData?.deskConfig) serve(workerData.deskConfig, parentPort);
