import type { Connections, Health } from '@viewgate/gateway';
import type { FastifyInstance } from 'fastify';
import { Registry } from 'prom-client';
import { CachedReading } from '../cached-reading.ts';
import { EventMeter } from './event-meter.ts';
import { createInstruments, type Instruments, StreamSeries } from './instruments.ts';
import { addProcessMetrics } from './process.ts';
import { Readings } from './readings.ts';

const FRESH_MS = 2_000;
/** Well within Prometheus's default scrape timeout of ten seconds. */
const PATIENCE_MS = 2_000;
const READINGS = ['lag', 'parts', 'views'] as const;

/** Serves GET /metrics. Nothing runs between scrapes but the counting of events. */
export function addMetricsRoute(
  server: FastifyInstance,
  connections: Connections,
  health: ReadonlyMap<string, Health>,
): void {
  const registry = new Registry();
  const metrics = createInstruments(registry);
  addProcessMetrics(registry);
  const meter = new EventMeter(metrics);
  connections.listen((stream, event) => meter.record(stream, event));
  for (const stream of health.keys()) startAtZero(metrics, stream);

  const sources = connections.streams.flatMap((context) => {
    const readings = new Readings(context, metrics);
    return READINGS.map((reading) => ({
      stream: context.stream.name,
      reading,
      cache: new CachedReading(() => readings[reading](), FRESH_MS, PATIENCE_MS),
    }));
  });
  const series = new StreamSeries();

  server.get('/metrics', async (_request, reply) => {
    const results = await Promise.all(
      sources.map(async (source) => ({ ...source, samples: await source.cache.get() })),
    );
    for (const [stream, { isReady, isPaused, hold }] of health) {
      series.clear(stream);
      series.set(metrics.ready, { stream }, Number(isReady));
      series.set(metrics.paused, { stream }, Number(isPaused));
      if (!hold) continue;
      series.set(metrics.hold_seconds, { stream, kind: hold.kind, code: hold.code }, (Date.now() - hold.since) / 1000);
    }
    for (const { stream, reading, samples } of results) {
      series.set(metrics.reading_up, { stream, reading }, Number(samples !== undefined));
      for (const { gauge, labels, value } of samples ?? []) series.set(gauge, { stream, ...labels }, value);
    }
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}

/** Prometheus sees no increase in a counter's first sample. */
function startAtZero(metrics: Instruments, stream: string): void {
  for (const name of ['records_total', 'rows_total', 'blocks_recovered_total', 'audit_failures_total'] as const) {
    metrics[name].inc({ stream }, 0);
  }
  for (const stage of ['decode', 'table']) metrics.letters_total.inc({ stream, stage, view: '' }, 0);
}
