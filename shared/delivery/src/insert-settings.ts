import { type Graph, isBefore26_12, type Settings, windowOf } from '@viewgate/clickhouse';
import { PINNED_SETTINGS, type StreamConfig } from '@viewgate/core';

/** For real inserts and for probes alike, so that a view behaves the same in both. */
export function insertSettings(stream: StreamConfig, graph: Graph, isParallel = false): Settings {
  const { server } = graph;
  const given = Object.entries({ ...stream.settings, ...stream.tables[graph.root.name]?.settings });
  const windows = graph.tables.map((table) => windowOf(table, server).parts).filter((parts) => parts > 0);
  return {
    parallel_view_processing: Number(isParallel),
    // A view that waits on a dictionary or a remote table takes a thread without using a core.
    ...(isParallel && { max_threads: Math.max(server.maxThreads, Math.min(graph.views.length, 16)) }),
    ...(!isParallel && isBefore26_12(server) && { max_threads: 1 }),
    // Otherwise the insert is acknowledged before any shard has the rows, or has run its views.
    ...(graph.tables.some(({ engine }) => engine === 'Distributed') && { distributed_foreground_insert: 1 }),
    ...Object.fromEntries(given.map(([name, value]) => [name, typeof value === 'boolean' ? Number(value) : value])),
    ...Object.fromEntries(Object.entries(PINNED_SETTINGS).filter(([name]) => server.settings.includes(name))),
    // Cutting a block by partition would write the same parts. The real limit is how many a table remembers.
    max_partitions_per_insert_block: Math.min(...windows, 10_000),
  };
}
