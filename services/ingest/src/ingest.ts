import { setMaxListeners } from 'node:events';
import { finished } from 'node:stream/promises';
import { ingestTopicOf } from '@viewgate/core';
import type { Connections, Health } from '@viewgate/gateway';
import type { FastifyInstance, FastifyReply } from 'fastify';
import { requireTokensOffLoopback } from './access.ts';
import { type Answer, answer, answerOfRefusal } from './answer.ts';
import { Budget, Lease } from './budget.ts';
import { Entrance } from './entrance.ts';
import { Refusal } from './refusal.ts';
import { addRoutes, type EventsRequest } from './routes.ts';

/** How long `?wait=true` may still wait once the process is stopping. */
const WAIT_GRACE_MS = 5_000;

/** HTTP ingest for every stream of a config that takes events. */
export class Ingest {
  /** By stream. It speaks only of taking events, which a held or paused stream still does. */
  readonly health: ReadonlyMap<string, Health>;
  private readonly entrances = new Map<string, Entrance>();
  private readonly budget: Budget;
  private readonly closing = new AbortController();
  private unanswered = 0;
  private draining: Promise<void> | undefined;
  private onAllAnswered: (() => void) | undefined;

  /** Throws a `UsageError` if a stream would be open to the network. */
  constructor(private readonly connections: Connections) {
    const { config, kafka, log } = connections;
    requireTokensOffLoopback(config);
    setMaxListeners(0, this.closing.signal);
    this.budget = new Budget(config.ingest.in_flight);
    const producer = kafka.producer();
    for (const context of connections.streams) {
      const topic = ingestTopicOf(context.stream);
      if (topic === undefined) continue;
      this.entrances.set(context.stream.name, new Entrance(context, topic, producer, this.closing.signal, log));
    }
    this.health = new Map(Array.from(this.entrances, ([name, { health }]) => [name, health]));
    connections.listen((stream, { event }) => {
      if (event === 'block-closed') this.entrances.get(stream)?.commits.wake();
    });
  }

  /** The server must have been made with `serverOptions`. Closing it drains ingest first. */
  serveOn(server: FastifyInstance): void {
    addRoutes(server, {
      hasOrigins: this.connections.config.streams.some(({ ingest }) => ingest.origins),
      allowsOrigin: (stream, origin) => this.entrances.get(stream)?.access.allowsOrigin(origin) ?? false,
      handle: (request, reply) => void this.handle(request, reply),
      drain: () => this.drain(),
    });
    server.addHook('onListen', async () => {
      for (const entrance of this.entrances.values()) void entrance.probe();
    });
  }

  /** Refuses new requests, and resolves once those in flight are answered. The consumer should run until then. */
  drain(): Promise<void> {
    this.draining ??= this.finishRequests();
    return this.draining;
  }

  private async finishRequests(): Promise<void> {
    const entrances = [...this.entrances.values()];
    for (const entrance of entrances) entrance.stop();
    const grace = setTimeout(() => {
      for (const { commits } of entrances) commits.giveUp();
    }, WAIT_GRACE_MS);
    if (this.unanswered > 0) await new Promise<void>((resolve) => (this.onAllAnswered = resolve));
    clearTimeout(grace);
    this.closing.abort();
    for (const { tally } of entrances) tally.flush();
  }

  private async handle({ params, query, raw }: EventsRequest, reply: FastifyReply): Promise<void> {
    const limits = this.connections.config.ingest;
    const entrance = this.entrances.get(params.stream);
    const lease = new Lease(this.budget);
    this.unanswered++;
    let outcome: Answer;
    try {
      if (!entrance) throw new Refusal('stream-unknown', 'There is no such stream, or ingest is off for it.');
      if (this.draining) throw new Refusal('unavailable', 'The process is stopping, and nothing was stored.');
      outcome = await answer(entrance, raw, query.wait, limits, lease);
    } catch (error) {
      outcome = answerOfRefusal(error instanceof Refusal ? error : this.refusalOfBug(error));
    }

    const { status, body } = outcome;
    entrance?.tally.count(status, body.accepted, body.rejected.length);
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    if (status === 429 || status === 503) reply.header('retry-after', 1);
    if (this.draining) reply.header('connection', 'close');
    reply.code(status).send(body);
    if (body.rejected.length > 0) await flushed(reply, limits.request_timeout);
    lease.resize(0);
    if (--this.unanswered === 0) this.onAllAnswered?.();
  }

  private refusalOfBug(error: unknown): Refusal {
    this.connections.log.error({ err: error }, 'ingest hit a bug');
    return new Refusal('internal-error', 'viewgate hit a bug, which its log describes.');
  }
}

/** A list of rejections can be long, and a client that does not read it must not keep it in memory. */
async function flushed({ raw }: FastifyReply, timeoutMs: number): Promise<void> {
  await finished(raw, { signal: AbortSignal.timeout(timeoutMs) }).catch(() => raw.destroy());
}
