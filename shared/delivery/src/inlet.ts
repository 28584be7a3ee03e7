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
import { sameRows } from './row-lists.ts';

export interface InletOptions {
  readonly clickhouse: ClickHouse;
  readonly graph: Graph;
  /** Empty for the table itself; else the rows go through these views, unseen, into the last one's target. */
  readonly entry: ViewPath;
  readonly rows: TableRows;
  readonly block: string;
  readonly report: Report;
  /** Runs before every real insert. */
  confirm(): Promise<void>;
}

/** Where one block's rows enter a graph: for real, always under the block's token, or as a probe. */
export class Inlet {
  probes = 0;
  private readonly runner: ViewRunner;
  private lastInput?: { readonly rows: RowList; readonly input: EncodedRows };

  constructor(private readonly options: InletOptions) {
    this.runner = new ViewRunner(options.clickhouse, options.graph);
  }

  probe(rows: RowList, path: ViewPath): Promise<ServerError | undefined> {
    this.probes++;
    return this.runner.probe(rows.length > 0 ? this.inputOf(rows) : undefined, path);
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
    return outcome;
  }

  close(): Promise<void> {
    return this.runner.close();
  }

  private async send(rows: RowList, piece: string, extra: Settings): Promise<void> {
    const { clickhouse, graph, entry, block, report, confirm } = this.options;
    if (rows.length === 0) return;
    const input = this.inputOf(rows);
    const token = `viewgate-${block}${piece}`;
    const settings = { log_comment: token, ...extra, insert_deduplication_token: token };
    await confirm();
    const started = performance.now();
    if (entry.length > 0) await this.runner.write(input, entry, settings);
    else await clickhouse.with(settings).insert(quoteTable(graph.root), input);
    const viewErrors = extra.materialized_views_ignore_errors ? 'ignored' : 'raised';
    const ms = Math.round(performance.now() - started);
    report({ event: 'insert-sent', block, table: graph.root.name, rows: rows.length, ms, viewErrors });
  }

  /** Rows are often probed on several paths and then sent, and are encoded and loaded once for all of that. */
  private inputOf(rows: RowList): EncodedRows {
    if (!this.lastInput || !sameRows(this.lastInput.rows, rows)) {
      this.lastInput = { rows, input: this.options.rows.encode(rows) };
    }
    return this.lastInput.input;
  }
}
