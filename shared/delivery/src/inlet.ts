import {
  type ClickHouse,
  childrenOf,
  dataErrorOf,
  type Graph,
  type HiddenOutcome,
  insertIgnoringViewErrors,
  quoteTable,
  type ServerError,
  type Settings,
  type ViewPath,
  ViewRunner,
} from '@viewgate/clickhouse';
import type { EncodedRows, Report, RowList, TableRows } from '@viewgate/core';
import type { Fence } from './fence.ts';
import { sameRows } from './row-lists.ts';

const LARGE_INPUT_ROWS = 10_000;

export const tokenOf = (block: string, piece = ''): string => `viewgate-${block}${piece}`;

export interface InletOptions {
  readonly clickhouse: ClickHouse;
  readonly graph: Graph;
  /** Empty for the table itself; else the rows go through these views, unseen, into the last one's target. */
  readonly entry: ViewPath;
  readonly rows: TableRows;
  readonly block: string;
  readonly report: Report;
  readonly fence: Fence;
  /** Throws if the views are no longer those that the probes ran. */
  requireSameGraph(): Promise<void>;
}

/** Where one block's rows enter a graph: for real, always under the block's token, or as a probe. */
export class Inlet {
  probes = 0;
  private readonly runner: ViewRunner;
  /** More sessions, for probes of single rows, which spend most of their time on the way to the server and back. */
  private readonly helpers: ViewRunner[] = [];
  /** The latest two of each size: a poisoned block goes back and forth between all its rows and the good ones. */
  private readonly inputs: Record<'small' | 'large', { readonly rows: RowList; readonly input: EncodedRows }[]> = {
    small: [],
    large: [],
  };

  constructor(private readonly options: InletOptions) {
    this.runner = new ViewRunner(options.clickhouse, options.graph);
  }

  probe(rows: RowList, path: ViewPath): Promise<ServerError | undefined> {
    this.probes++;
    return this.runner.probe(rows.length > 0 ? this.inputOf(rows) : undefined, path);
  }

  /** For a path whose views are not defined as the graph's are. */
  async probeApart(rows: RowList, path: ViewPath): Promise<ServerError | undefined> {
    const runner = new ViewRunner(this.options.clickhouse, this.options.graph);
    return runner.probe(this.inputOf(rows), path).finally(() => runner.close());
  }

  /** Each row by itself, all at once. */
  async probeEach(rows: readonly number[], path: ViewPath): Promise<(ServerError | undefined)[]> {
    const { clickhouse, graph } = this.options;
    while (this.helpers.length < rows.length - 1) this.helpers.push(new ViewRunner(clickhouse, graph));
    this.probes += rows.length;
    const probes = rows.map((row, index) =>
      (this.helpers[index - 1] ?? this.runner).probe(this.inputOf(Uint32Array.of(row)), path),
    );
    // A session takes one query at a time, so none may still be running when a fault moves the caller on.
    await Promise.allSettled(probes);
    return Promise.all(probes);
  }

  /** Where in its target the path's last view would write these rows; undefined if the path throws on them. */
  async partitionsOf(rows: RowList, path: ViewPath): Promise<string[] | undefined> {
    if (rows.length === 0) return [];
    return (await this.probe(rows, path)) ? undefined : this.runner.partitionsAt(path);
  }

  /** The topmost paths that throw on these rows. The views below them never get to run. */
  async failingPaths(rows: RowList, below: ViewPath = this.options.entry): Promise<ViewPath[]> {
    const failing: ViewPath[] = [];
    for (const view of childrenOf(this.options.graph, below)) {
      const path = [...below, view];
      failing.push(...((await this.probe(rows, path)) ? [path] : await this.failingPaths(rows, path)));
    }
    return failing;
  }

  /** After an error, an unknown subset of the tables has the rows. */
  async insert(rows: RowList, piece = ''): Promise<ServerError | undefined> {
    const error = await dataErrorOf(this.send(rows, piece, {}));
    const { report, block, graph } = this.options;
    if (error) report({ event: 'insert-refused', block, table: graph.root.name, message: error.message });
    return error;
  }

  /** Writes everything but the `failing` paths, and says whether those really were the ones that threw. */
  async insertPast(rows: RowList, failing: readonly ViewPath[], piece = ''): Promise<HiddenOutcome> {
    const { clickhouse, graph } = this.options;
    const views = failing.flatMap((path) => path.at(-1) ?? []);
    let outcome: HiddenOutcome = 'unexpected';
    const attempt = async (): Promise<void> => {
      outcome = await insertIgnoringViewErrors(clickhouse, graph, views, (settings) =>
        this.send(rows, piece, settings),
      );
    };
    // A data error that is not hidden is the table's own, which the caller did not expect.
    await dataErrorOf(attempt());
    // Another query's error can stand in, in the counters, for that of a view that was mended meanwhile.
    await this.options.requireSameGraph();
    return outcome;
  }

  /** Writes just what the path makes of these rows in one partition of its last table. False if that is nothing. */
  restore(rows: RowList, path: ViewPath, partition: string, piece: string): Promise<boolean> {
    const settings = this.settingsOf(piece);
    return this.withWriter((writer) => writer.keepPartition(this.inputOf(rows), path, partition, settings));
  }

  async close(): Promise<void> {
    await Promise.all([this.runner, ...this.helpers].map((runner) => runner.close()));
  }

  private async send(rows: RowList, piece: string, extra: Settings): Promise<void> {
    const { clickhouse, graph, entry, block, report, fence } = this.options;
    if (rows.length === 0) return;
    const input = this.inputOf(rows);
    const settings = this.settingsOf(piece, extra);
    let started = performance.now();
    if (entry.length > 0) await this.withWriter((writer) => writer.write(input, entry, settings));
    else {
      const session = await fence.open(clickhouse);
      started = performance.now();
      await session.with({ ...settings, close_session: 1 }).insert(quoteTable(graph.root), input);
    }
    const viewErrors = extra.materialized_views_ignore_errors ? 'ignored' : 'raised';
    const ms = Math.round(performance.now() - started);
    report({ event: 'insert-sent', block, table: graph.root.name, rows: rows.length, ms, viewErrors });
  }

  private settingsOf(piece: string, extra: Settings = {}): Settings {
    const token = tokenOf(this.options.block, piece);
    return { log_comment: token, ...extra, insert_deduplication_token: token };
  }

  private async withWriter<T>(write: (writer: ViewRunner) => Promise<T>): Promise<T> {
    const { clickhouse, graph, fence } = this.options;
    const writer = new ViewRunner(clickhouse, graph, await fence.open(clickhouse));
    return write(writer).finally(() => writer.close());
  }

  /** Rows are often probed on several paths and then sent, and are encoded and loaded once for all of that. */
  private inputOf(rows: RowList): EncodedRows {
    const kept = this.inputs[rows.length >= LARGE_INPUT_ROWS ? 'large' : 'small'];
    const known = kept.find((entry) => sameRows(entry.rows, rows));
    if (known) return known.input;
    kept.length = Math.min(kept.length, 1);
    kept.unshift({ rows, input: this.options.rows.encode(rows) });
    return kept[0]!.input;
  }
}
