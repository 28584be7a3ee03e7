import {
  type Cluster,
  patiently,
  type Replica,
  readGraph,
  requireAlike,
  requireReplicated,
  shapeOf,
} from '@viewgate/clickhouse';
import { Fault, type StreamConfig, tablesOf } from '@viewgate/core';
import { readShardingKeys } from './sharding-key.ts';

/** A block is decoded once, for all its shards. */
export function requireSameColumns([first, ...others]: readonly Replica[]): void {
  for (const other of others) {
    const shapes = other.graphs.map((graph) => JSON.stringify(shapeOf(graph)));
    const odd = first?.graphs.find((graph, at) => JSON.stringify(shapeOf(graph)) !== shapes[at]);
    if (!odd) continue;
    throw new Fault(
      'setup',
      'shards-differ',
      `${odd.root.name} is not the same at ${first?.url} and at ${other.url}: its columns, the columns of its partition key or TTL, or the servers' time zones or versions differ.`,
      'Make them the same; the stream resumes by itself.',
    );
  }
}

/** What would hold the stream because of how its servers go together. One that cannot be read is the caller's to report. */
export async function findClusterFaults(cluster: Cluster, stream: StreamConfig): Promise<Fault[]> {
  const faults: Fault[] = [];
  const attempt = async (check: () => unknown): Promise<void> => {
    try {
      await check();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      faults.push(error);
    }
  };
  const shards = await Promise.all(
    (cluster.isOneServer ? [] : cluster.shards).map(async ({ replicas }) => {
      const reads = replicas.map(async (server) => {
        const graphs = await patiently((deadline) =>
          Promise.all(tablesOf(stream).map((table) => readGraph(server.with({}, deadline), table))),
        );
        return { url: server.url, graphs, server };
      });
      const read = (await Promise.allSettled(reads)).flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
      await attempt(() => {
        for (const replica of replicas.length > 1 ? read : []) {
          requireReplicated(replica.graphs, replica.server);
          requireAlike(read[0]!, replica);
        }
      });
      return read.slice(0, 1);
    }),
  );
  const [first] = shards.flat();
  await attempt(() => requireSameColumns(shards.flat()));
  if (first && shards.length > 1) await attempt(() => readShardingKeys(first.server, stream, first.graphs));
  return faults;
}
