import type { Health } from '@viewgate/gateway';
import type { FastifyInstance } from 'fastify';

function stateOf(health: Health): string {
  if (health.hold) return health.hold.kind === 'passing' ? 'retrying' : 'held';
  return !health.isStarted ? 'starting' : health.isPaused ? 'paused' : 'running';
}

/** A hold is no reason to restart the process, so only readiness tells of it. */
export function addHealthRoutes(server: FastifyInstance, streams: ReadonlyMap<string, Health>): void {
  server.get('/healthz', async () => ({ alive: true }));
  server.get('/readyz', async (_request, reply) => {
    const ready = [...streams.values()].every(({ isReady }) => isReady);
    const states = Array.from(streams, ([stream, health]) => ({ stream, state: stateOf(health), hold: health.hold }));
    return reply.code(ready ? 200 : 503).send({ ready, streams: states });
  });
}
