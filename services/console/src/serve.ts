import type { Connections, Health } from '@viewgate/gateway';
import type { FastifyInstance } from 'fastify';
import { addHealthRoutes } from './health.ts';
import { addMetricsRoute } from './metrics/route.ts';

/** Everything that a process serves for its operators. */
export function serveConsole(
  server: FastifyInstance,
  connections: Connections,
  health: ReadonlyMap<string, Health>,
): void {
  addHealthRoutes(server, health);
  addMetricsRoute(server, connections, health);
}
