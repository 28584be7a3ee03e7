import type { Graph } from '@viewgate/clickhouse';
import { Fault, tablesOf } from '@viewgate/core';
import { readStatus, type StreamContext, type StreamStatus } from '@viewgate/gateway';
import type { GraphHop, History, Overview, Series, StreamSummary } from '../admin/api.ts';
import { CachedReading } from '../cached-reading.ts';
import { Gauges, type PartCount } from '../gauges.ts';
import { hopsOf } from './hops.ts';
import { readInsertTimes, readWork, type Work } from './logs.ts';
import { type Mark, Trail } from './trail.ts';

const STATUS_FRESH_MS = 1_500;
const SERVER_FRESH_MS = 5_000;
const LOGS_FRESH_MS = 10_000;
const PATIENCE_MS = 2_000;
/** Long enough to pass over one silent replica. */
const CLICKHOUSE_PATIENCE_MS = 15_000;
/** Long enough to hear why Kafka cannot be reached. */
const STATUS_PATIENCE_MS = 20_000;

/** One stream as Kafka and ClickHouse know it. However many pages are open, each server is asked once at a time. */
export class StreamWatch {
  readonly name: string;
  private readonly gauges: Gauges;
  private readonly trail = new Trail();
  /** The last that could be read, so that the picture outlasts an outage. */
  private readonly graphs = new Map<string, Graph>();
  private readonly status: CachedReading<StreamStatus & { time: number }>;
  private readonly parts: CachedReading<PartCount[]>;
  private readonly work: CachedReading<Map<string, Work>>;
  private readonly insertTimes: CachedReading<Series>;
  private isSampling = false;

  constructor(private readonly context: StreamContext) {
    const { stream } = context;
    const tables = tablesOf(stream);
    this.name = stream.name;
    this.gauges = new Gauges(context);
    const own = { ...context, pipeline: context.pipeline.like(stream) };
    this.status = new CachedReading(() => readStatusSoon(own), STATUS_FRESH_MS, STATUS_PATIENCE_MS);
    this.parts = new CachedReading(() => this.readGraphsAndParts(), SERVER_FRESH_MS, PATIENCE_MS);
    this.work = new CachedReading(() => readWork(this.gauges, tables), LOGS_FRESH_MS, PATIENCE_MS);
    this.insertTimes = new CachedReading(() => readInsertTimes(this.gauges, tables), LOGS_FRESH_MS, PATIENCE_MS);
  }

  async summary(): Promise<StreamSummary> {
    const status = await this.status.get();
    return { stream: this.name, state: status ? stateOf(status) : 'unknown', lag: status?.lag ?? 0 };
  }

  async overview(): Promise<Overview> {
    const { stream } = this.context;
    const [status, parts, work] = await Promise.all([this.status.get(), this.parts.latest(), this.work.latest()]);
    if (!status) {
      throw new Fault(
        'passing',
        'status-unknown',
        'Kafka is not answering.',
        '`viewgate status` waits for the reason.',
      );
    }
    const mark = status.partitions.length > 0 ? markOf(status.time, status.partitions, parts) : undefined;
    if (mark) this.trail.add(mark);
    const hops: GraphHop[] = hopsOf(stream, this.graphs, { parts: parts ?? [], work: work ?? new Map() });
    const topics = stream.topic ?? [...new Set(status.partitions.map(({ topic }) => topic))];
    return { ...status, state: stateOf(status), topics, flow: mark ? this.trail.flow(mark) : {}, hops };
  }

  async history(): Promise<History> {
    return { insertMs: (await this.insertTimes.latest()) ?? [], ...this.trail.history() };
  }

  /** After a pause or a resume. */
  forget(): void {
    this.status.forget();
  }

  /** Adds to the history. A failure leaves a gap: delivery reports the servers' trouble. */
  sample(): void {
    if (this.isSampling) return;
    this.isSampling = true;
    void this.readMark()
      .then((mark) => this.trail.add(mark))
      .catch(() => {})
      .finally(() => (this.isSampling = false));
  }

  /** ClickHouse is asked only while rows flow, so that a server that sleeps when idle still can. */
  private async readMark(): Promise<Mark> {
    const lags = await this.gauges.lags();
    const mark = markOf(Date.now(), lags);
    const { last } = this.trail;
    const hasMoved = last !== undefined && last.end - last.lag !== mark.end - mark.lag;
    return hasMoved ? markOf(mark.time, lags, await this.parts.get()) : mark;
  }

  private async readGraphsAndParts(): Promise<PartCount[]> {
    const tables = tablesOf(this.context.stream);
    const results = await Promise.allSettled(this.gauges.graphs());
    for (const [at, table] of tables.entries()) {
      const result = results[at];
      if (result?.status === 'fulfilled') this.graphs.set(table, result.value);
      else if (result?.reason?.kind !== 'passing') this.graphs.delete(table);
    }
    return this.gauges.parts([...this.graphs.values()]);
  }
}

async function readStatusSoon(context: StreamContext): Promise<StreamStatus & { time: number }> {
  const time = Date.now();
  const signal = AbortSignal.timeout(CLICKHOUSE_PATIENCE_MS);
  const status = await readStatus({ ...context, signal });
  // The client would speak of a request that the user aborted.
  const message = `ClickHouse has not answered this process in ${CLICKHOUSE_PATIENCE_MS / 1000} seconds.`;
  const holds = status.holds.map((hold) =>
    signal.aborted && hold.code === 'clickhouse-unreachable' ? { ...hold, message, since: time } : hold,
  );
  return { ...status, holds, time };
}

function stateOf({ state, holds }: StreamStatus): StreamSummary['state'] {
  return state === 'held' && holds.every(({ kind }) => kind === 'passing') ? 'retrying' : state;
}

function markOf(time: number, partitions: readonly { end: number; lag: number }[], parts?: readonly PartCount[]): Mark {
  return {
    time,
    end: partitions.reduce((sum, { end }) => sum + end, 0),
    lag: partitions.reduce((sum, { lag }) => sum + lag, 0),
    fullest: parts?.length ? Math.max(...parts.map(({ fullest }) => fullest)) : undefined,
  };
}
