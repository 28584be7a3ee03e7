import type { Health } from '@viewgate/gateway';
import type { FastifyInstance } from 'fastify';
import type { Guard } from './guard.ts';

function stateOf(health: Health): string {
  if (health.hold) return health.hold.kind === 'passing' ? 'retrying' : 'held';
  return !health.isStarted ? 'starting' : health.isPaused ? 'paused' : 'running';
}

/** A hold is no reason to restart the process, so only readiness tells of it. */
export function addHealthRoutes(server: FastifyInstance, streams: ReadonlyMap<string, Health>, guard: Guard): void {
  server.get('/healthz', async () => ({ alive: true }));
  server.get('/readyz', async ({ headers }, reply) => {
    const ready = [...streams.values()].every(({ isReady }) => isReady);
    const isOperator = guard.refusalOf(headers) === undefined;
    const states = Array.from(streams, ([stream, health]) => {
      const { hold } = health;
      // A hold's message and fix can quote users' data.
      const told = hold && !isOperator ? { kind: hold.kind, code: hold.code, since: hold.since } : hold;
      return { stream, state: stateOf(health), hold: told };
    });
    return reply.code(ready ? 200 : 503).send({ ready, streams: states });
  });
}
