import { once } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { serveConsole } from '@viewgate/console';
import { type Config, Fault, messageOf, UsageError, workersSchema } from '@viewgate/core';
import { Crew } from '@viewgate/gateway';
import { Ingest, serverOptions } from '@viewgate/ingest';
import { auditPeriodically, watchChecks } from '@viewgate/views';
import { fastify } from 'fastify';
import { stopSignal, withStreams } from '../../connect.ts';
import type { CommonOptions } from '../../define.ts';

export interface RunOptions extends CommonOptions {
  readonly untilCaughtUp?: boolean;
  readonly only?: 'ingest' | 'consume';
  readonly workers?: string;
}

function readWorkers(given: string): Config['workers'] {
  const { data, error } = workersSchema.safeParse(given);
  if (error) throw new UsageError(`--workers: ${error.issues[0]?.message}`);
  return data;
}

export function serve(options: RunOptions): Promise<boolean> {
  const { only, untilCaughtUp } = options;
  if (only === 'ingest' && untilCaughtUp) throw new UsageError('--until-caught-up needs a process that consumes.');
  const workers = options.workers === undefined ? undefined : readWorkers(options.workers);
  // Decompressed batches count as external memory, and would keep the collector marking a heap that hardly changes.
  setFlagsFromString('--no-incremental-marking');
  // The heap is small, so by V8's own measure a block's few thousand letters would call for a full collection.
  setFlagsFromString('--heap-growing-percent=200');
  // Otherwise a function's first calls teach V8 nothing, and the second block's set-up discards the optimised decoder.
  setFlagsFromString('--no-lazy-feedback-allocation');
  const signalled = once(stopSignal(), 'abort');
  return withStreams(
    options,
    async (_, connections) => {
      const { config, log } = connections;
      const gateway = new Crew(connections, {
        workers: workers ?? config.workers,
        startThread: (workerData) => new Worker(process.argv[1] as string, { argv: ['run'], workerData }),
      });
      const ingest = only === 'consume' ? undefined : new Ingest(connections);
      const { health } = only === 'ingest' && ingest ? ingest : gateway;
      const server = fastify(serverOptions(config));
      serveConsole(server, connections, health);
      ingest?.serveOn(server);
      const address = await server
        .listen({ host: config.http.host, port: config.http.port })
        .catch((error: unknown) => {
          throw new Fault('setup', 'http-listen', `Cannot serve HTTP: ${messageOf(error)}`, 'Set another http.port.');
        });
      log.info({ event: 'listening', address }, 'serving HTTP');
      // Requests in flight may be waiting for their rows, so consuming stops after them.
      const stopper = new AbortController();
      const { signal: stopping } = stopper;
      const drained = signalled.then(() => ingest?.drain()).then(() => stopper.abort());
      if (only !== 'ingest' && !untilCaughtUp) void auditPeriodically(connections.streams, stopping);
      const stopChecks = only === 'ingest' ? undefined : watchChecks(connections);
      try {
        return await (only === 'ingest' ? drained.then(() => true) : gateway.run({ stopping, untilCaughtUp }));
      } finally {
        stopper.abort();
        await server.close();
        await stopChecks?.();
      }
    },
    { isService: true },
  );
}
