import { type ClickHouse, type Graph, GraphReader, readPartitionLoads } from '@viewgate/clickhouse';
import { partitionKey, type TopicPartition, tablesOf } from '@viewgate/core';
import { partitionsOf, readTopics, type StreamContext } from '@viewgate/gateway';

export interface PartCount {
  readonly table: string;
  readonly parts: number;
  /** In the partition that has the most. */
  readonly fullest: number;
}

const QUERY_SECONDS = 10;

/** The figures of one stream that only a server knows. They are the whole group's, so every member gives the same. */
export class Gauges {
  private readonly readers: readonly GraphReader[];

  constructor(private readonly context: StreamContext) {
    this.readers = tablesOf(context.stream).map((table) => new GraphReader(table));
  }

  async lags(): Promise<(TopicPartition & { end: number; lag: number })[]> {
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
    return ends.map(({ offset: end, topic, partition }) => ({
      topic,
      partition,
      end,
      lag: Math.max(0, end - (places.get(partitionKey({ topic, partition })) ?? 0)),
    }));
  }

  /** One for each table that the stream writes. */
  graphs(): Promise<Graph>[] {
    return this.readers.map((reader) => reader.read(this.bounded()));
  }

  async parts(graphs?: readonly Graph[]): Promise<PartCount[]> {
    const tables = (graphs ?? (await Promise.all(this.graphs())))
      .flatMap((graph) => graph.tables)
      .filter(({ engine }) => engine.endsWith('MergeTree'));
    const loads = await readPartitionLoads(this.bounded(), tables);
    return tables.map(({ name: table }) => {
      const counts = loads.flatMap((load) => (load.owner === table ? load.parts : []));
      return {
        table,
        parts: counts.reduce((sum, count) => sum + count, 0),
        fullest: counts.reduce((most, count) => Math.max(most, count), 0),
      };
    });
  }

  /** Gives no rows where the server lacks one of the system tables that the query reads. */
  async fromLogs<Row>(logs: readonly string[], query: string, parameters?: Record<string, unknown>): Promise<Row[]> {
    const clickhouse = this.bounded();
    // A failed query would raise the error counters by which delivery checks an insert that ignores view errors.
    const found = await clickhouse.rows(
      "SELECT 1 FROM system.tables WHERE database = 'system' AND name IN {logs:Array(String)}",
      { logs },
    );
    return found.length < logs.length ? [] : clickhouse.rows<Row>(query, parameters);
  }

  private bounded(): ClickHouse {
    return this.context.clickhouse.with({ max_threads: 1 }, AbortSignal.timeout(QUERY_SECONDS * 1000));
  }
}
