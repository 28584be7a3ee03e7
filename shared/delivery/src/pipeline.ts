import { type ClickHouse, type Graph, GraphReader, obstaclesOf, shapeOf, WORK_PREFIX } from '@viewgate/clickhouse';
import { createDecoder, type Decoder } from '@viewgate/columns';
import { type Config, Fault, policyOf, type Report, type StreamConfig, suggest, tablesOf } from '@viewgate/core';
import type { ShardingKey } from './cluster/sharding-key.ts';
import { Deduplicator } from './dedupe/deduplicator.ts';
import { Ledger } from './dedupe/ledger.ts';
import { GraphChanges } from './graph-changes.ts';
import { Suspicions } from './isolate/suspicions.ts';
import { settledConcurrency, ViewConcurrency } from './view-concurrency.ts';

/** A stream's tables and views at one moment. */
export interface Layout {
  readonly graphs: ReadonlyMap<string, Graph>;
  /** The same object for as long as no table's columns change. */
  readonly decoder: Decoder;
  /** Only where the config has several servers. `graphs` are then the first shard's. */
  readonly cluster?: ClusterLayout;
}

export interface ClusterLayout {
  readonly sites: readonly Site[];
  /** By table. */
  readonly keys: ReadonlyMap<string, ShardingKey>;
}

/** The server that takes a shard's rows, with a pipeline and a layout of its own. */
export interface Site {
  /** Undefined for the only one. */
  readonly shard: string | undefined;
  readonly weight: number;
  readonly pipeline: Pipeline;
  readonly layout: Layout;
}

export function byRoot(graphs: readonly Graph[]): Map<string, Graph> {
  return new Map(graphs.map((graph) => [graph.root.name, graph]));
}

/** What delivery knows about one stream on one server, from block to block. */
export class Pipeline {
  readonly suspicions = new Suspicions();
  readonly deduplicator: Deduplicator | undefined;
  private readonly concurrency = new Map<string, ViewConcurrency>();
  private readonly readers = new Map<string, GraphReader>();
  private readonly haltingViews = new Set<string>();
  private readonly changes = new GraphChanges();
  private decoding?: { readonly shapes: string; readonly decoder: Decoder };

  constructor(
    readonly config: Config,
    readonly stream: StreamConfig,
    private readonly server: ClickHouse,
    readonly report: Report,
  ) {
    this.deduplicator = stream.dedupe && new Deduplicator(stream.dedupe);
  }

  get clickhouse(): ClickHouse {
    return this.server;
  }

  /** One for the same servers that shares no decoder with this one, and reports nothing. */
  like(stream: StreamConfig): Pipeline {
    return new Pipeline(this.config, stream, this.server, () => {});
  }

  readGraphs(signal?: AbortSignal): Promise<Graph[]> {
    return Promise.all(tablesOf(this.stream).map((table) => this.readGraph(table, signal)));
  }

  readGraph(table: string, signal?: AbortSignal): Promise<Graph> {
    if (!this.readers.has(table)) this.readers.set(table, new GraphReader(table));
    return this.readers.get(table)!.read(this.clickhouse.with({}, signal));
  }

  ledgerIn({ graphs }: Layout, signal?: AbortSignal): Ledger {
    return new Ledger(this.clickhouse.with({}, signal), this.stream, graphs.get(this.stream.table)!.root);
  }

  concurrencyOf({ root }: Graph): ViewConcurrency {
    if (!this.concurrency.has(root.name)) this.concurrency.set(root.name, new ViewConcurrency());
    return this.concurrency.get(root.name)!;
  }

  runsViewsInParallel(graph: Graph): boolean {
    return settledConcurrency(this.stream, graph) ?? this.concurrencyOf(graph).next;
  }

  /** A sentence for each table on how its views run, and why. */
  describeConcurrency({ graphs }: Layout): string[] {
    return [...graphs.values()].flatMap((graph) => {
      if (graph.views.length < 2) return [];
      const settled = settledConcurrency(this.stream, graph);
      const { isParallel, reason } =
        settled === undefined
          ? this.concurrencyOf(graph).choice
          : { isParallel: settled, reason: 'the config or the graph leaves no choice' };
      return `The views of ${graph.root.name} run ${isParallel ? 'in parallel' : 'in turn'}: ${reason}.`;
    });
  }

  /** Asks the server, and throws a set-up fault if the stream could not keep its promise there. */
  async readLayout(signal?: AbortSignal): Promise<Layout> {
    const graphs = await this.readGraphs(signal);
    this.admit(graphs);
    const layout = { graphs: byRoot(graphs), decoder: await this.decoderFor(graphs) };
    await this.deduplicator?.verify(this.ledgerIn(layout, signal));
    return layout;
  }

  /** For work that only judges messages. */
  async readDecoder(signal?: AbortSignal): Promise<Decoder> {
    return this.decoderFor(await this.readGraphs(signal));
  }

  /** Reports what has changed in the graphs, and throws if the stream could not keep its promise with them. */
  admit(graphs: readonly Graph[]): void {
    for (const change of graphs.flatMap((graph) => this.changes.since(graph, Date.now()))) this.report(change);
    requireDeduplication(this.stream, graphs);
    requireNamedViews(this.stream, graphs, this.changes.everSeen);
    this.requireHaltingViews(graphs);
  }

  protected async decoderFor(graphs: readonly Graph[]): Promise<Decoder> {
    const tables = graphs.map(shapeOf);
    const shapes = JSON.stringify(tables);
    if (this.decoding?.shapes !== shapes) {
      const { stream, config } = this;
      const decoder = await createDecoder({
        config: stream,
        table: stream.table,
        tables,
        registry: config.schema_registry,
      });
      this.decoding = { shapes, decoder };
    }
    return this.decoding.decoder;
  }

  /** `halt` says that the view must miss no row, and dropping it is a usual step in mending it. */
  private requireHaltingViews(graphs: readonly Graph[]): void {
    const present = new Set<string>();
    for (const { root, views } of graphs) {
      for (const { name, table } of views) {
        present.add(name);
        if (policyOf(this.stream, root.name, name) === 'halt' && !table.startsWith(WORK_PREFIX))
          this.haltingViews.add(name);
      }
    }
    const missing = [...this.haltingViews].find((name) => !present.has(name));
    if (!missing) return;
    const fix =
      'Create it again, and the stream resumes by itself. If it is gone for good, restart without it in the config.';
    throw new Fault('setup', 'view-halted', `The view ${missing} has the policy halt, and is gone.`, fix);
  }
}

function requireDeduplication(stream: StreamConfig, graphs: readonly Graph[]): void {
  const obstacles = stream.delivery === 'exactly_once' ? graphs.flatMap(obstaclesOf) : [];
  const [first] = obstacles;
  if (!first) return;
  const distinct = (texts: string[]): string[] => [...new Set(texts)];
  const statements = distinct(obstacles.flatMap(({ fix, isStatement }) => (isStatement ? `${fix};` : [])));
  const advice = distinct(obstacles.flatMap(({ fix, isStatement }) => (isStatement ? [] : fix)));
  if (statements.length > 0) advice.push(`Run \`viewgate prepare\`, which applies: ${statements.join(' ')}`);
  throw new Fault('setup', first.rule, distinct(obstacles.map(({ message }) => message)).join(' '), advice.join(' '));
}

/** A policy on a misspelt name would leave the real view without it. A view that is dropped while we run is another matter. */
function requireNamedViews(stream: StreamConfig, graphs: readonly Graph[], everSeen: ReadonlySet<string>): void {
  const unknown = Object.entries(stream.views).find(([name, { on_error }]) => on_error && !everSeen.has(name));
  if (!unknown) return;
  const views = graphs.flatMap((graph) => graph.views.map(({ name }) => name));
  const message = `The config sets a policy for ${unknown[0]}, which is not a view below this stream's tables${suggest(unknown[0], views)}`;
  throw new Fault('setup', 'view-unknown', message, `Create the view, or correct streams.${stream.name}.views.`);
}
