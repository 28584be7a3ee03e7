import type { ColumnSpec, EncodedRows } from '@viewgate/core';
import type { ClickHouse, Settings } from './connection.ts';
import { dataErrorOf, type ServerError } from './errors.ts';
import { isFragile } from './fragile.ts';
import type { Graph, Table, View, ViewPath } from './graph.ts';
import { isSyntax, quoteName, quoteString, quoteTable, replaceTable, tokenize } from './sql.ts';

/** Rows that the server has already. */
export interface StoredRows {
  readonly columns: readonly string[];
  /** What follows the columns in a SELECT of them. */
  readonly from: string;
}

/**
 * Rows of the root table, compared by identity so that what is already loaded is not sent again. Undefined is no rows
 * at all, which shows whether a view is broken whatever it is given.
 */
type RunnerInput = EncodedRows | StoredRows | undefined;

const RUNNER_SETTINGS: Settings = {
  // One thread keeps a view's output in one block and in one order.
  max_threads: 1,
  // A view throws on a NULL that its target cannot hold, where INSERT … SELECT would store a default.
  insert_null_as_default: 0,
  allow_suspicious_low_cardinality_types: 1,
  use_query_cache: 0,
  // Hundreds of probes that fail on purpose would bury the server's real errors.
  log_queries: 0,
};

/** One step of a path, ready to run. */
interface Step {
  readonly select: string;
  readonly outputs: readonly string[];
  /** The outputs that the target has a column for: the server matches them by name. */
  readonly matched: readonly string[];
}

/**
 * Runs views over temporary copies of their tables. A copy has the table's defaults, materialized columns and
 * constraints, and no views, so a probe fails where the real insert would and writes nothing that lasts.
 */
export class ViewRunner {
  private readonly session: ClickHouse;
  private readonly temporaryTables = new Map<string, string>();
  private readonly filled = new Set<string>();
  private readonly steps = new Map<string, Step>();
  /** The copies at depth 0 to `path.length` hold this input's way down this path. */
  private held?: { readonly input: RunnerInput; readonly path: View[] };

  constructor(
    clickhouse: ClickHouse,
    private readonly graph: Graph,
    session = clickhouse.session(),
  ) {
    this.session = session.with(RUNNER_SETTINGS);
  }

  /** The first data error on the way from the root table into the target of the path's last view. */
  probe(input: RunnerInput, path: ViewPath): Promise<ServerError | undefined> {
    return dataErrorOf(this.run(input, path));
  }

  /** The partitions of the rows that the last probe, which must have passed along this path, left in its target. */
  async partitionsAt(path: ViewPath): Promise<string[]> {
    const key = `toString(tuple(0, ${this.tableAt(path).partitionKey || 0}))`;
    const query = `SELECT DISTINCT ${key} AS viewgate_partition FROM ${await this.copyAt(path)}`;
    return (await this.session.rows<{ viewgate_partition: string }>(query)).map((row) => row.viewgate_partition);
  }

  /** The rows as the root table would hold them, each value as text. */
  async preview(input: EncodedRows): Promise<Record<string, string | null>[]> {
    await this.run(input, []);
    const names = this.graph.root.columns.flatMap(({ name, defaultKind }) => (defaultKind === 'EPHEMERAL' ? [] : name));
    const texts = names.map((name) => `if(isNull(${quoteName(name)}), NULL, toString(${quoteName(name)}))`);
    const rows = await this.session.rows<{ viewgate_texts: (string | null)[] }>(
      `SELECT [${texts.join(', ')}] AS viewgate_texts FROM ${await this.copyAt([])}`,
    );
    return rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row.viewgate_texts[at] ?? null])));
  }

  /** Writes what the path's last view makes of the input into its real target, as one chunk, so that a token covers it. */
  async write(input: RunnerInput, path: ViewPath, settings: Settings): Promise<void> {
    const view = path.at(-1);
    if (!view) throw new Error('A path to write needs a view');
    await this.run(input, path.slice(0, -1));
    if (await this.isEmpty(path.slice(0, -1))) return;
    const step = await this.stepOf(path);
    const output = await this.materialize(step, this.session);
    await this.session
      .with({ log_queries: 1, ...settings })
      .command(copyStatement(quoteTable(view.target), step.matched, output));
  }

  /** Like `write`, but stores the very rows that a probe of the path gave, so the views below go on from those. */
  async keep(input: RunnerInput, path: ViewPath, settings: Settings): Promise<void> {
    await this.run(input, path);
    const table = this.tableAt(path);
    const columns = storedColumns(table).map(({ name }) => name);
    await this.session
      .with({ log_queries: 1, ...settings })
      .command(copyStatement(quoteTable(table), columns, await this.copyAt(path)));
  }

  /** Like `keep`, but only the rows of one partition, and the table's views get none. False if there are no such rows. */
  async keepPartition(input: RunnerInput, path: ViewPath, partition: string, settings: Settings): Promise<boolean> {
    if (await this.probe(input, path)) return false;
    const table = this.tableAt(path);
    const columns = storedColumns(table).map(({ name }) => name);
    const key = table.partitionKey ? `PARTITION BY (${table.partitionKey})` : '';
    const cut = await this.temporary(`AS ${quoteTable(table)} ENGINE = MergeTree ${key} ORDER BY tuple()`);
    const { session } = this;
    await session.command(copyStatement(cut, columns, await this.copyAt(path)));
    const rows = `${cut} WHERE _partition_id = ${quoteString(partition)}`;
    if ((await session.rows(`SELECT 1 FROM ${rows} LIMIT 1`)).length === 0) return false;
    await session
      .with({ log_queries: 1, ...settings, empty_result_for_aggregation_by_empty_set: 1 })
      .with({ additional_table_filters: `{${quoteString(table.name)}: '0'}` })
      .command(copyStatement(quoteTable(table), columns, rows));
    return true;
  }

  async close(): Promise<void> {
    if (this.temporaryTables.size > 0) await this.session.endSession();
  }

  private async run(input: RunnerInput, path: ViewPath): Promise<void> {
    if (!this.held || this.held.input !== input) {
      this.held = undefined;
      await this.fill([], async (copy) => {
        if (input && 'from' in input) await this.session.command(copyStatement(copy, input.columns, input.from));
        else if (input) await this.session.insert(copy, input);
      });
      this.held = { input, path: [] };
    }
    const done = this.held.path;
    const fork = path.findIndex((view, depth) => done[depth] !== view);
    if (fork < 0) return;
    done.length = fork;

    // With no rows, an aggregate would otherwise make up a row of zeros.
    const session = this.session.with({ empty_result_for_aggregation_by_empty_set: input ? 0 : 1 });
    for (const view of path.slice(fork)) {
      // The server does not run a view on an empty block.
      if (input && (await this.isEmpty(done))) await this.fill([...done, view], async () => undefined);
      else await this.runLastView([...done, view], session);
      done.push(view);
    }
  }

  private async runLastView(path: ViewPath, session: ClickHouse): Promise<void> {
    const step = await this.stepOf(path);
    if (step.matched.length === step.outputs.length) {
      return this.fill(path, (copy) =>
        session.command(`INSERT INTO ${copy} (${columnList(step.outputs)}) ${step.select}`),
      );
    }
    // Selecting just the matched outputs would optimise away another that throws.
    const output = await this.materialize(step, session);
    await this.fill(path, async (copy) => {
      if (step.matched.length > 0) await session.command(copyStatement(copy, step.matched, output));
    });
  }

  private async materialize(step: Step, session: ClickHouse): Promise<string> {
    const output = await this.temporary(`ENGINE = Memory EMPTY AS ${step.select}`);
    await this.refill(output, () => session.command(`INSERT INTO ${output} ${step.select}`));
    return output;
  }

  /** Empties and fills the copies of the table at the end of the path. */
  private async fill(path: ViewPath, insert: (copy: string) => Promise<void>): Promise<void> {
    const table = this.tableAt(path);
    const copies = [
      await this.copyAt(path),
      ...(isFragile(table) ? [await this.temporary(engineDefinition(table))] : []),
    ];
    for (const copy of copies) await this.refill(copy, insert);
  }

  /** An insert of one block that throws on a row writes nothing, which spares most failing probes a query. */
  private async refill(table: string, insert: (table: string) => Promise<void>): Promise<void> {
    if (this.filled.has(table)) await this.session.command(`TRUNCATE TABLE ${table}`);
    this.filled.add(table);
    const error = await dataErrorOf(insert(table));
    if (!error) return;
    this.filled.delete(table);
    throw error;
  }

  private async isEmpty(path: ViewPath): Promise<boolean> {
    return (
      path.length > 0 && (await this.session.rows(`SELECT 1 FROM ${await this.copyAt(path)} LIMIT 1`)).length === 0
    );
  }

  private async stepOf(path: ViewPath): Promise<Step> {
    const view = path.at(-1) as View;
    const source = await this.copyAt(path.slice(0, -1));
    const key = `${source} ${view.name}`;
    let step = this.steps.get(key);
    if (!step) {
      const select = replaceTable(view.select, view.source, source);
      const outputs = (await this.session.rows<{ name: string }>(`DESCRIBE (${select})`)).map(({ name }) => name);
      const stored = view.target.columns.filter(({ defaultKind }) => defaultKind !== 'ALIAS').map(({ name }) => name);
      step = { select, outputs, matched: outputs.filter((name) => stored.includes(name)) };
      this.steps.set(key, step);
    }
    return step;
  }

  private tableAt(path: ViewPath): Table {
    return path.at(-1)?.target ?? this.graph.root;
  }

  private copyAt(path: ViewPath): Promise<string> {
    return this.temporary(`AS ${quoteTable(this.tableAt(path))} ENGINE = Memory`);
  }

  private async temporary(definition: string): Promise<string> {
    let name = this.temporaryTables.get(definition);
    if (!name) {
      name = `viewgate_probe_${this.temporaryTables.size}`;
      await this.session.command(`CREATE TEMPORARY TABLE ${name} ${definition}`);
      this.temporaryTables.set(definition, name);
    }
    return name;
  }
}

export function storedColumns({ columns }: Pick<Table, 'columns'>): ColumnSpec[] {
  return columns.filter(({ defaultKind }) => defaultKind !== 'ALIAS' && defaultKind !== 'EPHEMERAL');
}

export function columnList(names: readonly string[]): string {
  return names.map(quoteName).join(', ');
}

function copyStatement(into: string, columns: readonly string[], from: string): string {
  return `INSERT INTO ${into} (${columnList(columns)}) SELECT ${columnList(columns)} FROM ${from}`;
}

/** The table's whole definition, but not replicated, which a temporary table cannot be. */
function engineDefinition({ createQuery, engineFull }: Table): string {
  const start = tokenize(createQuery).find((token) => isSyntax(token, '('))?.start;
  const local = engineFull.replace(/^(?:Replicated|Shared)(\w+\()(?:'(?:[^'\\]|\\.)*'(?:, )?){2}/, '$1');
  return createQuery.slice(start).replace(engineFull, () => local);
}
