import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, type Graph, GraphReader } from '@viewgate/clickhouse';
import { type Finding, messageOf, type Report, type StreamConfig, type StreamEvent, tablesOf } from '@viewgate/core';
import { checkGraph } from './check.ts';
import { checkCluster } from './cluster.ts';
import { inOrder } from './finding.ts';

/** A change to a target alone raises no event, so a busy stream's graph is read this often. */
const LOOK_EVERY_MS = 60_000;
/** How long a short run waits for the check that it began. */
const FINISH_MS = 2_000;

interface Watched {
  readonly stream: StreamConfig;
  readonly cluster: Cluster;
  readonly report: Report;
}

interface Process {
  readonly streams: readonly Watched[];
  listen(listener: (stream: string, event: StreamEvent) => void): () => void;
}

/** Checks every stream beside its delivery. Returns a function that ends it. */
export function watchChecks(process: Process): () => Promise<void> {
  const watchers = new Map(process.streams.map((context) => [context.stream.name, new CheckWatcher(context)]));
  const stopListening = process.listen((stream, event) => watchers.get(stream)?.notice(event));
  return async () => {
    stopListening();
    await Promise.all([...watchers.values()].map((watcher) => watcher.stop()));
  };
}

/** Checks a stream at once, and again when its graph changes. It has no timer, so an idle stream costs nothing. */
export class CheckWatcher {
  private readonly readers: readonly GraphReader[];
  private readonly stopper = new AbortController();
  private checked: readonly Graph[] = [];
  private told = new Set<string>();
  private lookedAt = 0;
  private isQueued = false;
  private work: Promise<void> = Promise.resolve();

  constructor(
    private readonly context: Watched,
    private readonly now: () => number = Date.now,
  ) {
    this.readers = tablesOf(context.stream).map((table) => new GraphReader(table));
    this.queue();
  }

  /** For every event of the stream. It returns at once. */
  notice({ event }: StreamEvent): void {
    const isDue = (event === 'block-closed' || event === 'held') && this.now() - this.lookedAt >= LOOK_EVERY_MS;
    if (isDue || event === 'graph-changed' || event === 'resumed') this.queue();
  }

  async stop(): Promise<void> {
    await Promise.race([this.work, sleep(FINISH_MS, undefined, { ref: false })]);
    this.stopper.abort();
  }

  private queue(): void {
    if (this.isQueued) return;
    this.isQueued = true;
    this.lookedAt = this.now();
    this.work = this.work.then(async () => {
      this.isQueued = false;
      // No failure of a check, not even a bug in a rule, may reach the stream.
      await this.look().catch((error: unknown) => {
        if (!this.stopper.signal.aborted) this.context.report({ event: 'check-failed', message: messageOf(error) });
      });
    });
  }

  private async look(): Promise<void> {
    const { report, cluster } = this.context;
    const findings = await (cluster.isOneServer ? this.checkServer() : this.checkServers());
    if (!findings) return;

    // Not by message, which may hold a table's size.
    const keyOf = ({ rule, object, fix }: Finding): string => JSON.stringify([rule, object, fix]);
    for (const finding of findings) if (!this.told.has(keyOf(finding))) report({ event: 'check-finding', finding });
    this.told = new Set(findings.map(keyOf));
    report({ event: 'checked', findings });
  }

  /** Undefined while nothing has changed. */
  private async checkServer(): Promise<Finding[] | undefined> {
    const { stream, cluster } = this.context;
    const clickhouse = cluster.shards[0].current.with({}, this.stopper.signal);
    const graphs = await Promise.all(this.readers.map((reader) => reader.read(clickhouse)));
    if (graphs.every((graph, at) => graph === this.checked[at])) return undefined;
    const found: Finding[] = [];
    for (const graph of graphs) found.push(...(await checkGraph(clickhouse, { graph, stream, isDraft: false })));
    this.checked = graphs;
    return inOrder(found);
  }

  /** A replica that is not in use raises no event when it changes, so all are checked each time. */
  private async checkServers(): Promise<readonly Finding[]> {
    const { stream, cluster } = this.context;
    const entries = tablesOf(stream).map((table) => ({ table, stream }));
    return (await checkCluster(cluster, entries, this.stopper.signal)).findings;
  }
}
