import type { Server } from 'node:http';
import cors, { type FastifyCorsOptions } from '@fastify/cors';
import swagger from '@fastify/swagger';
import type { Config } from '@viewgate/core';
import type { FastifyError, FastifyHttpOptions, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { DOCUMENT, EVENTS_SCHEMA } from './openapi.ts';

type EventsRoute = { Params: { stream: string }; Querystring: { wait?: unknown } };
export type EventsRequest = FastifyRequest<EventsRoute>;

interface Handlers {
  /** False where no stream lists an origin, which spares every request the CORS hook. */
  readonly hasOrigins: boolean;
  allowsOrigin(stream: string, origin: string): boolean;
  handle(request: EventsRequest, reply: FastifyReply): void;
  drain(): Promise<void>;
}

/** How long a connection that is neither idle nor answered may hold up the end of the process. */
const CLOSE_GRACE_MS = 2_000;
const NO_CORS: FastifyCorsOptions = { origin: false };
const CORS: FastifyCorsOptions = { origin: true, methods: 'POST', exposedHeaders: 'Retry-After', maxAge: 7_200 };

/** Node itself answers 408 to a client that is slow to send. */
export function serverOptions({ ingest: { request_timeout: requestTimeout } }: Config): FastifyHttpOptions<Server> {
  const connectionsCheckingInterval = Math.min(requestTimeout, 1_000);
  return {
    forceCloseConnections: 'idle',
    requestTimeout,
    http: { requestTimeout, headersTimeout: requestTimeout, connectionsCheckingInterval },
  };
}

export function addRoutes(server: FastifyInstance, handlers: Handlers): void {
  server.addHook('preClose', async () => {
    await handlers.drain();
    setTimeout(() => server.server.closeAllConnections(), CLOSE_GRACE_MS).unref();
  });
  server.register(async (scope) => {
    await scope.register(swagger, { openapi: DOCUMENT });
    scope.get('/v1/openapi.json', { schema: { hide: true } }, async () => scope.swagger());
    await scope.register((events) => addEventsRoute(events, handlers), { prefix: '/v1/streams/:stream/events' });
  });
}

async function addEventsRoute(scope: FastifyInstance, { hasOrigins, allowsOrigin, handle }: Handlers): Promise<void> {
  if (hasOrigins) {
    await scope.register(cors, {
      delegator: (request, done) => {
        const { headers, params } = request as EventsRequest;
        done(null, headers.origin !== undefined && allowsOrigin(params.stream, headers.origin) ? CORS : NO_CORS);
      },
    });
  }
  // The handler reads the body itself, as bytes and within the budget; the schema only describes the route.
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', (_request, _payload, done) => done(null));
  scope.setValidatorCompiler(() => () => true);
  scope.setSerializerCompiler(() => JSON.stringify);
  // Fastify refuses a Content-Type that is empty or has no slash before any parser is asked.
  scope.setErrorHandler<FastifyError>((error, request, reply) => {
    if (error.code !== 'FST_ERR_CTP_INVALID_MEDIA_TYPE') throw error;
    handle(request as EventsRequest, reply);
  });
  scope.post<EventsRoute>('', { schema: EVENTS_SCHEMA }, handle);
  scope.post<EventsRoute>('/', { schema: { hide: true }, prefixTrailingSlash: 'slash' }, handle);
}
