import type { Connections, Health } from '@viewgate/gateway';
import type { FastifyInstance } from 'fastify';
import { addAdminRoutes } from './admin/routes.ts';
import { Guard, requireTokensOffLoopback } from './guard.ts';
import { addHealthRoutes } from './health.ts';
import { addMetricsRoute } from './metrics/route.ts';
import { addPageRoutes } from './page-routes.ts';

/** Everything that a process serves for its operators. Throws a `UsageError` if that would be open to the network. */
export function serveConsole(
  server: FastifyInstance,
  connections: Connections,
  health: ReadonlyMap<string, Health>,
): void {
  const { http } = connections.config;
  requireTokensOffLoopback(http);
  const guard = new Guard(http);
  addHealthRoutes(server, health, guard);
  server.register(async (scope) => {
    if (!http.open_metrics) scope.addHook('onRequest', guard.hook);
    addMetricsRoute(scope, connections, health);
  });
  if (!http.console) return;
  addPageRoutes(server);
  addAdminRoutes(server, connections, guard);
}
