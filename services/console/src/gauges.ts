import { type ClickHouse, type Graph, GraphReader, type PartitionLoad, readPartitionLoads } from '@viewgate/clickhouse';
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
    const [shard] = this.context.cluster.shards;
    return this.readers.map((reader) => shard.ask((server) => reader.read(bounded(server))));
  }

  /** Over one replica of each shard. */
  async parts(graphs?: readonly Graph[]): Promise<PartCount[]> {
    const tables = (graphs ?? (await Promise.all(this.graphs())))
      .flatMap((graph) => graph.tables)
      .filter(({ engine }) => engine.endsWith('MergeTree'));
    const { shards } = this.context.cluster;
    const read = (server: ClickHouse): Promise<PartitionLoad[]> => readPartitionLoads(bounded(server), tables);
    const loads = (await Promise.all(shards.map((shard) => shard.ask(read)))).flat();
    return tables.map(({ name: table }) => {
      const counts = loads.flatMap((load) => (load.owner === table ? load.parts : []));
      return {
        table,
        parts: counts.reduce((sum, count) => sum + count, 0),
        fullest: counts.reduce((most, count) => Math.max(most, count), 0),
      };
    });
  }

  /**
   * Adds up the query's other columns by its `key`, over every server that answers: a log is each one's own, and members
   * may use different replicas. A server that lacks one of the logs adds nothing.
   */
  async sumLogs<Figure extends string>(
    logs: readonly string[],
    query: string,
    parameters?: Record<string, unknown>,
  ): Promise<Map<string, Record<Figure, number>>> {
    const asked = this.context.cluster.servers.map(bounded).map(async (server) => {
      // A failed query would raise the error counters by which delivery checks an insert that ignores view errors.
      const found = await server.rows(
        "SELECT 1 FROM system.tables WHERE database = 'system' AND name IN {logs:Array(String)}",
        { logs },
      );
      return found.length < logs.length ? [] : server.rows<{ key: string }>(query, parameters);
    });
    await Promise.any(asked);
    const answers = await Promise.all(asked.map((answer) => answer.catch(() => [])));
    const sums = new Map<string, Record<string, number>>();
    for (const { key, ...figures } of answers.flat()) {
      const sum = sums.get(key) ?? {};
      for (const [name, value] of Object.entries<number>(figures)) sum[name] = (sum[name] ?? 0) + value;
      sums.set(key, sum);
    }
    return sums;
  }
}

function bounded(server: ClickHouse): ClickHouse {
  return server.with({ max_threads: 1 }, AbortSignal.timeout(QUERY_SECONDS * 1000));
}
