import { type ClickHouse, type Graph, GraphReader, readPartitionLoads } from '@viewgate/clickhouse';
import { partitionKey, qualifyName, tablesOf } from '@viewgate/core';
import { partitionsOf, readTopics, type StreamContext } from '@viewgate/gateway';
import type { Gauge } from 'prom-client';
import type { Instruments } from './instruments.ts';

export interface Sample {
  readonly gauge: Gauge;
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
}

const VIEW_WINDOW_SECONDS = 300;
const QUERY_SECONDS = 10;

/** The figures of one stream that only a server knows. They are the whole group's, so every member gives the same. */
export class Readings {
  private readonly readers: readonly GraphReader[];

  constructor(
    private readonly context: StreamContext,
    private readonly metrics: Instruments,
  ) {
    this.readers = tablesOf(context.stream).map((table) => new GraphReader(table));
  }

  async lag(): Promise<Sample[]> {
    const { kafka, stream } = this.context;
    const partitions = partitionsOf(await readTopics(this.context));
    const [starts, commits, ends] = await Promise.all([
      kafka.listOffsets(partitions, 'earliest'),
      kafka.committedOffsets(stream.group),
      kafka.listOffsets(partitions, 'latest'),
    ]);
    const places = new Map<string, number>();
    for (const at of [...starts, ...commits]) {
      places.set(partitionKey(at), Math.max(at.offset, places.get(partitionKey(at)) ?? 0));
    }
    return ends.map(({ offset, topic, partition }) => ({
      gauge: this.metrics.lag_records,
      labels: { topic, partition },
      value: Math.max(0, offset - (places.get(partitionKey({ topic, partition })) ?? 0)),
    }));
  }

  async parts(): Promise<Sample[]> {
    const clickhouse = this.bounded();
    const graphs = await this.graphs(clickhouse);
    const tables = graphs.flatMap((graph) => graph.tables).filter(({ engine }) => engine.endsWith('MergeTree'));
    const loads = await readPartitionLoads(clickhouse, tables);
    return tables.flatMap(({ name: table }) => {
      const counts = loads.flatMap((load) => (load.owner === table ? load.parts : []));
      const parts = counts.reduce((sum, count) => sum + count, 0);
      const fullest = counts.reduce((most, count) => Math.max(most, count), 0);
      return [
        { gauge: this.metrics.active_parts, labels: { table }, value: parts },
        { gauge: this.metrics.partition_active_parts, labels: { table }, value: fullest },
      ];
    });
  }

  async views(): Promise<Sample[]> {
    const clickhouse = this.bounded();
    // A failed query would raise the error counters by which delivery checks an insert that ignores view errors.
    const logs = await clickhouse.rows(
      "SELECT 1 FROM system.tables WHERE database = 'system' AND name = 'query_views_log'",
    );
    if (logs.length === 0) return [];
    const views = new Set((await this.graphs(clickhouse)).flatMap((graph) => graph.views.map(({ name }) => name)));
    const rows = await clickhouse.rows<{ name: string; runs: number; seconds: number }>(
      `SELECT view_name AS name, count() AS runs, sum(view_duration_ms) / 1000 AS seconds FROM system.query_views_log
       WHERE event_date >= yesterday() AND event_time > now() - ${VIEW_WINDOW_SECONDS} GROUP BY name`,
    );
    return rows.flatMap(({ name, runs, seconds }) => {
      const view = qualifyName(name, '');
      if (!views.has(view)) return [];
      return [
        { gauge: this.metrics.view_duration_seconds, labels: { view }, value: seconds / runs },
        { gauge: this.metrics.view_busy_ratio, labels: { view }, value: seconds / VIEW_WINDOW_SECONDS },
      ];
    });
  }

  private bounded(): ClickHouse {
    return this.context.clickhouse.with({ max_threads: 1 }, AbortSignal.timeout(QUERY_SECONDS * 1000));
  }

  private graphs(clickhouse: ClickHouse): Promise<Graph[]> {
    return Promise.all(this.readers.map((reader) => reader.read(clickhouse)));
  }
}
