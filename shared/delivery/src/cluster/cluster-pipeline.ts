import {
  blaming,
  type ClickHouse,
  type Cluster,
  type Graph,
  isServersOwn,
  patiently,
  type Replica,
  requireAlike,
  requireReplicated,
  requireWritable,
  type Shard,
} from '@viewgate/clickhouse';
import type { Decoder } from '@viewgate/columns';
import { type Config, Fault, type Report, type StreamConfig } from '@viewgate/core';
import { findLedger, Ledger } from '../dedupe/ledger.ts';
import { byRoot, type Layout, Pipeline, type Site } from '../pipeline.ts';
import { requireSameColumns } from './faults.ts';
import { readShardingKeys } from './sharding-key.ts';

export function createPipeline(config: Config, stream: StreamConfig, cluster: Cluster, report: Report): Pipeline {
  return cluster.isOneServer
    ? new Pipeline(config, stream, cluster.shards[0].current, report)
    : new ClusterPipeline(config, stream, cluster, report);
}

/** A layout of it has one replica of each shard, so that an attempt at delivery stays on the servers that it began on. */
class ClusterPipeline extends Pipeline {
  private readonly servers = new Map<ClickHouse, Pipeline>();
  /** The replica that each shard was last written through, as it was then. */
  private readonly used = new Map<Shard, Replica>();
  private ledgerAt?: number;

  constructor(
    config: Config,
    stream: StreamConfig,
    private readonly cluster: Cluster,
    report: Report,
  ) {
    super(config, stream, cluster.shards[0].current, report);
  }

  override get clickhouse(): ClickHouse {
    return this.cluster.shards[0].current;
  }

  override like(stream: StreamConfig): Pipeline {
    return new ClusterPipeline(this.config, stream, this.cluster, () => {});
  }

  override async readLayout(signal?: AbortSignal): Promise<Layout> {
    const { cluster, stream } = this;
    const chosen = await Promise.all(
      cluster.shards.map((shard) => this.choose(shard, signal).catch(blaming(cluster.nameOf(shard)))),
    );
    requireSameColumns(chosen);
    const { graphs, pipeline } = chosen[0]!;
    const decoder = await this.decoderFor(graphs);
    const sites = chosen.map(
      ({ graphs, ...site }, at): Site => ({
        ...site,
        shard: cluster.nameOf(cluster.shards[at]!),
        weight: cluster.shards[at]!.weight,
        layout: { graphs: byRoot(graphs), decoder },
      }),
    );
    const keys = await readShardingKeys(pipeline.clickhouse.with({}, signal), stream, sites.length > 1 ? graphs : []);
    const layout = { graphs: byRoot(graphs), decoder, cluster: { sites, keys } };
    if (this.deduplicator) {
      this.ledgerAt ??= await findLedger(sites.map((site) => this.ledgerOn(site, signal)));
      await this.deduplicator.verify(this.ledgerIn(layout, signal));
    }
    return layout;
  }

  /** Any server will do, since all have the same columns. */
  override async readDecoder(signal?: AbortSignal): Promise<Decoder> {
    for (const shard of this.cluster.shards) {
      try {
        return await shard.ask((replica, deadline) => this.on(replica).readDecoder(deadline), signal);
      } catch (error) {
        if (!isServersOwn(error) || shard === this.cluster.shards.at(-1)) throw error;
      }
    }
    throw new Error('A cluster has a shard');
  }

  override ledgerIn({ cluster }: Layout, signal?: AbortSignal): Ledger {
    return this.ledgerOn(cluster!.sites[this.ledgerAt ?? 0]!, signal);
  }

  override describeConcurrency({ cluster }: Layout): string[] {
    const sites = cluster?.sites ?? [];
    const servers = sites.map(({ pipeline }) => new URL(pipeline.clickhouse.url).host);
    const [first] = sites;
    return [`Blocks go to ${servers.join(', ')}.`, ...(first?.pipeline.describeConcurrency(first.layout) ?? [])];
  }

  private ledgerOn({ pipeline, layout }: Site, signal?: AbortSignal): Ledger {
    return new Ledger(pipeline.clickhouse.with({}, signal), this.stream, layout.graphs.get(this.stream.table)!.root);
  }

  private on(server: ClickHouse): Pipeline {
    if (!this.servers.has(server))
      this.servers.set(server, new Pipeline(this.config, { ...this.stream, dedupe: undefined }, server, this.report));
    return this.servers.get(server)!;
  }

  private async choose(shard: Shard, signal?: AbortSignal): Promise<Replica & { pipeline: Pipeline }> {
    const hasOthers = shard.replicas.length > 1;
    const chosen = await shard.ask(async (replica, deadline) => {
      const pipeline = this.on(replica);
      const graphs = await pipeline.readGraphs(deadline);
      if (hasOthers) {
        requireReplicated(graphs, replica);
        const tables = graphs.flatMap((graph) => graph.tables);
        await requireWritable(replica.with({}, deadline), tables);
      }
      return { url: replica.url, graphs, pipeline };
    }, signal);
    chosen.pipeline.admit(chosen.graphs);

    const last = this.used.get(shard);
    if (hasOthers && last?.url !== chosen.url) {
      const others = shard.replicas.filter(({ url }) => url !== chosen.url);
      for (const other of await Promise.all(others.map((replica) => this.lookAt(replica, last, signal))))
        if (other) requireAlike(chosen, other);
      if (last) this.report({ event: 'replica-changed', from: last.url, to: chosen.url });
    }
    this.used.set(shard, chosen);
    return chosen;
  }

  /** A replica that does not answer is judged by what it was, if it is the one that was in use. */
  private async lookAt(replica: ClickHouse, last?: Replica, signal?: AbortSignal): Promise<Replica | undefined> {
    try {
      const graphs: Graph[] = await patiently((deadline) => this.on(replica).readGraphs(deadline), signal);
      return { url: replica.url, graphs };
    } catch (error) {
      if (!(error instanceof Fault) || signal?.aborted) throw error;
      return last?.url === replica.url ? last : undefined;
    }
  }
}
