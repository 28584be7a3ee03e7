import { type ClickHouse, type Graph, obstaclesOf, readGraph, type Shard } from '@viewgate/clickhouse';
import { Fault, tablesOf } from '@viewgate/core';
import { findClusterFaults, findLedger, Ledger } from '@viewgate/delivery';
import type { StreamContext } from '../context.ts';
import type { Change, Preparation } from './prepare.ts';

/** What one stream needs in ClickHouse. A table's settings are not replicated, so each server gets its own statements. */
export async function planServers({ cluster, stream }: StreamContext): Promise<Preparation> {
  const changes: Change[] = [];
  const problems: Preparation['problems'][number][] = [];
  const plan = (server: ClickHouse, statement: string): void => {
    const description = cluster.isOneServer ? statement : `${statement} -- at ${server.url}`;
    changes.push({ description, apply: () => server.command(statement) });
  };
  const complain = (server: ClickHouse, { message, fix }: Preparation['problems'][number]): void => {
    problems.push({ message: cluster.isOneServer ? message : `At ${server.url}: ${message}`, fix });
  };

  const ledgers: { shard: Shard; server: ClickHouse; ledger: Ledger }[] = [];
  const servers = cluster.shards.flatMap((shard) => shard.replicas.map((server) => ({ shard, server })));
  for (const { shard, server } of servers) {
    for (const table of tablesOf(stream)) {
      const graph: Graph | undefined = await readGraph(server, table).catch((error: unknown) => {
        if (!(error instanceof Fault) || (error.kind === 'passing' && cluster.isOneServer)) throw error;
        return void complain(server, error);
      });
      if (!graph) continue;
      if (stream.dedupe && table === stream.table)
        ledgers.push({ shard, server, ledger: new Ledger(server, stream, graph.root) });
      for (const obstacle of stream.delivery === 'exactly_once' ? obstaclesOf(graph) : []) {
        if (obstacle.isStatement) plan(server, obstacle.fix);
        else complain(server, obstacle);
      }
    }
  }

  // A shard that was not read may have the ledger, and a second one would know none of its keys.
  if (cluster.shards.every((shard) => ledgers.some((each) => each.shard === shard))) {
    const keeper = ledgers[(await findLedger(ledgers.map(({ ledger }) => ledger))) ?? 0]?.shard;
    for (const { shard, server, ledger } of ledgers)
      if (shard === keeper && !(await ledger.exists())) plan(server, await ledger.createStatement());
  }
  const faults = await findClusterFaults(cluster, stream);
  return { changes, problems: [...problems, ...faults.map(({ message, fix }) => ({ message, fix }))] };
}
