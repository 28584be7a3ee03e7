import { PassThrough } from 'node:stream';
import { suggest } from '@viewgate/core';
import type { Connections } from '@viewgate/gateway';
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { Desk, type JobName, type RequestOf } from '../desk/desk.ts';
import type { Guard } from '../guard.ts';
import { SAFE_HEADERS } from '../page-routes.ts';
import { sampleUntil } from '../watch/sampler.ts';
import { StreamWatch } from '../watch/stream-watch.ts';
import type { JobLine } from './api.ts';
import { Refusal, refusalOf } from './refusal.ts';
import { discardRequest, pageRequest, parse, replayRequest, resumeRequest } from './requests.ts';

type Route = { Params: { stream: string; id: string } };
type StreamRequest = FastifyRequest<Route>;

const NOT_JSON = 'Send the body with "Content-Type: application/json", as `curl --json` does.';
const BODY_BYTES = 4 << 20;
const IDS_LOGGED = 10;
/** Also keeps a proxy from taking a long job for a dead one. */
const PROGRESS_MS = 500;

export function addAdminRoutes(server: FastifyInstance, connections: Connections, guard: Guard): void {
  const { config, log, streams } = connections;
  const watches = new Map(streams.map((context) => [context.stream.name, new StreamWatch(context)]));
  const desk = new Desk(config);
  const closing = new AbortController();
  server.addHook('onListen', async () => void sampleUntil([...watches.values()], closing.signal));
  server.addHook('preClose', async () => {
    closing.abort();
    await desk.close();
  });

  const watchOf = ({ params: { stream } }: StreamRequest): StreamWatch => {
    const watch = watches.get(stream);
    if (watch) return watch;
    const message = `There is no stream "${stream}"${suggest(stream, [...watches.keys()])}`;
    throw new Refusal(404, { code: 'stream-unknown', message });
  };

  const explain = (error: unknown): Refusal => {
    const { statusCode = 500, message } = error as FastifyError;
    if (statusCode === 415) return new Refusal(415, { code: 'bad-request', message: NOT_JSON });
    const known = statusCode < 500 ? new Refusal(statusCode, { code: 'bad-request', message }) : refusalOf(error);
    if (known) return known;
    log.error({ err: error }, 'the console hit a bug');
    return new Refusal(500, { code: 'internal-error', message: 'viewgate hit a bug, which its log describes.' });
  };

  const ask = <Name extends JobName>(
    request: StreamRequest,
    job: Name,
    given: RequestOf<Name>,
    attention?: Parameters<Desk['run']>[3],
  ): Promise<unknown> => {
    const { name: stream } = watchOf(request);
    if (request.method === 'POST') {
      // A mended value is users' data.
      const { mends, ids, ...told } = { mends: [], ids: [], ...(given as object) };
      log.info(
        {
          event: 'admin-request',
          stream,
          job,
          from: request.ip,
          ...told,
          ids: ids.slice(0, IDS_LOGGED),
          mends: mends.length,
        },
        'an operator asked',
      );
    }
    return desk.run(stream, job, given, attention);
  };

  /** The job lives as long as its request, as a command lives as long as its terminal, so any member can serve it. */
  const follow = <Name extends JobName>(
    request: StreamRequest,
    reply: FastifyReply,
    job: Name,
    given: RequestOf<Name>,
  ): FastifyReply => {
    const lines = new PassThrough();
    const write = (line: JobLine<unknown>): boolean => lines.write(`${JSON.stringify(line)}\n`);
    const gone = new AbortController();
    let done = 0;
    const result = ask(request, job, given, { signal: gone.signal, onProgress: (count) => (done = count) });
    reply.raw.once('close', () => gone.abort());
    const ticker = setInterval(() => lines.writableNeedDrain || write({ done }), PROGRESS_MS);
    void result
      .then(
        (value) => write({ result: value }),
        (error: unknown) => write({ error: explain(error).body }),
      )
      .finally(() => {
        clearInterval(ticker);
        lines.end();
      });
    write({ done });
    return reply.type('application/x-ndjson').headers({ 'x-accel-buffering': 'no', connection: 'close' }).send(lines);
  };

  const routes = async (api: FastifyInstance): Promise<void> => {
    api.addHook('onRequest', async (_request, reply) => void reply.headers(SAFE_HEADERS));
    api.addHook('onRequest', guard.hook);
    api.setErrorHandler((error, _request, reply) => {
      const { status, body } = explain(error);
      return reply.code(status).send(body);
    });

    api.get('', async () => ({ streams: await Promise.all([...watches.values()].map((watch) => watch.summary())) }));
    api.get<Route>('/:stream', async (request) => watchOf(request).overview());
    api.get<Route>('/:stream/history', async (request) => watchOf(request).history());
    api.get<Route>('/:stream/check', async (request) => ask(request, 'check', {}));
    api.get<Route>('/:stream/audit', async (request) => ask(request, 'latestAudit', {}));
    api.get<Route>('/:stream/causes', async (request) => ask(request, 'causes', {}));
    api.get<Route>('/:stream/letters', async (request) => ask(request, 'letters', parse(pageRequest, request.query)));
    api.get<Route>('/:stream/letters/:id', async (request) => ask(request, 'letter', { id: request.params.id }));

    api.post<Route>('/:stream/pause', async (request) =>
      ask(request, 'pause', {}).finally(() => watchOf(request).forget()),
    );
    api.post<Route>('/:stream/resume', async (request) =>
      ask(request, 'resume', parse(resumeRequest, request.body)).finally(() => watchOf(request).forget()),
    );
    api.post<Route>('/:stream/audit', async (request, reply) => follow(request, reply, 'audit', {}));
    api.post<Route>('/:stream/replay', { bodyLimit: BODY_BYTES }, async (request, reply) =>
      follow(request, reply, 'replay', parse(replayRequest, request.body)),
    );
    api.post<Route>('/:stream/discard', { bodyLimit: BODY_BYTES }, async (request, reply) =>
      follow(request, reply, 'discard', parse(discardRequest, request.body)),
    );
  };
  server.register(routes, { prefix: '/v1/admin/streams' });
}
