import { setFlagsFromString } from 'node:v8';
import { addHealthRoutes, addMetricsRoute } from '@viewgate/console';
import { Fault, messageOf } from '@viewgate/core';
import { Gateway } from '@viewgate/gateway';
import { fastify } from 'fastify';
import { stopSignal, withStreams } from '../connect.ts';
import type { CommonOptions } from '../define.ts';

interface Options extends CommonOptions {
  readonly untilCaughtUp?: boolean;
}

export function main(options: Options): Promise<boolean> {
  // Decompressed batches count as external memory, and would keep the collector marking a heap that hardly changes.
  setFlagsFromString('--no-incremental-marking');
  const stopping = stopSignal();
  return withStreams(
    options,
    async (_, connections) => {
      const { config, log } = connections;
      const gateway = new Gateway(connections);
      const server = fastify({ forceCloseConnections: 'idle' });
      addHealthRoutes(server, gateway.health);
      addMetricsRoute(server, connections, gateway.health);
      const address = await server
        .listen({ host: config.http.host, port: config.http.port })
        .catch((error: unknown) => {
          throw new Fault('setup', 'http-listen', `Cannot serve HTTP: ${messageOf(error)}`, 'Set another http.port.');
        });
      log.info({ event: 'listening', address }, 'serving HTTP');
      try {
        return await gateway.run({ stopping, untilCaughtUp: options.untilCaughtUp });
      } finally {
        await server.close();
      }
    },
    { isService: true },
  );
}
