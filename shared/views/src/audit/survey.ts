import {
  type ClickHouse,
  columnsBehind,
  type Graph,
  isClockColumn,
  isSyntax,
  quoteName,
  readLastingGraph,
  type Table,
  tableNameAt,
  tokenize,
  type View,
} from '@viewgate/clickhouse';
import { type ColumnSpec, tablesOf } from '@viewgate/core';
import { fromCommit } from '@viewgate/delivery';
import { parseView } from '../syntax/index.ts';
import type { AuditedStream } from './hop.ts';
import { hasChangeableDefault } from './tables.ts';
import { type Feeder, feederOf } from './view-traits.ts';

export interface StreamGraphs {
  readonly context: AuditedStream;
  readonly graphs: readonly Graph[];
}

/** In seconds since the epoch. */
interface Dates {
  readonly name: string;
  readonly alteredAt: number;
  readonly oldestPartAt: number | null;
}

/** What an audit knows about the tables and views of some streams before it reads a row. */
export class Survey {
  private readonly feeders = new Map<string, Promise<Feeder>>();

  private constructor(
    readonly streams: readonly StreamGraphs[],
    private readonly clickhouse: ClickHouse,
    private readonly dates: readonly Dates[],
    /** Each view on the server, with the table that it writes to. */
    private readonly writers: readonly { readonly view: string; readonly target: string }[],
    /** When the first block was sealed, as far as the checkpoints tell. */
    private readonly firstBlockAt: number,
  ) {}

  /** Of `others`, only those count that write to a table of the stream's. */
  static async take(context: AuditedStream, others: readonly AuditedStream[], clickhouse: ClickHouse): Promise<Survey> {
    const read = async (each: AuditedStream): Promise<StreamGraphs> => ({
      context: each,
      graphs: await Promise.all(tablesOf(each.stream).map((table) => readLastingGraph(clickhouse, table))),
    });
    const own = await read(context);
    const tables = own.graphs.flatMap((graph) => graph.tables);
    const isRelated = ({ graphs }: StreamGraphs): boolean =>
      graphs.some((graph) => graph.tables.some((table) => tables.some(({ name }) => name === table.name)));
    // A stream whose table is missing is no reason not to audit this one.
    const settled = await Promise.allSettled(others.filter((other) => other !== context).map(read));
    const related = settled.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])).filter(isRelated);

    const [dates, writers, commits] = await Promise.all([
      readDates(clickhouse, tables),
      readWriters(clickhouse),
      context.kafka.committedOffsets(context.stream.group),
    ]);
    const firstBlockAt = Math.min(
      ...commits.map((commit) => (fromCommit(commit)?.first?.time ?? Number.POSITIVE_INFINITY) / 1000),
    );
    return new Survey([own, ...related], clickhouse, dates, writers, firstBlockAt);
  }

  private get graphs(): Graph[] {
    return this.streams.flatMap(({ graphs }) => graphs);
  }

  feeder(name: string): Promise<Feeder> {
    const feeder = this.feeders.get(name) ?? this.parse(name);
    this.feeders.set(name, feeder);
    return feeder;
  }

  viewsInto(table: Table): string[] {
    const views = this.graphs.flatMap((graph) => graph.views).filter(({ target }) => target.name === table.name);
    return [...new Set(views.map(({ name }) => name))];
  }

  /** What else writes to a table, besides the views that are audited. */
  strangersOf(table: Table): string[] {
    const known = this.viewsInto(table);
    const streams = this.streams.filter(({ graphs }) => graphs.some(({ root }) => root.name === table.name));
    return [
      ...this.writers.flatMap(({ view, target }) => (target === table.name && !known.includes(view) ? view : [])),
      ...streams.map(({ context }) => `the stream ${context.stream.name}`),
    ];
  }

  alteredAt(table: Table): number {
    return this.dates.find(({ name }) => name === table.name)?.alteredAt ?? 0;
  }

  /** Whether rows were written before the view became what it is. The server gives its times in whole seconds. */
  isYoungerThanItsRows({ view, source }: Feeder): boolean {
    const parts = this.dates.filter(({ name }) => name === source.name || name === view.target.name);
    const firstRowAt = Math.floor(
      Math.min(this.firstBlockAt, ...parts.flatMap(({ oldestPartAt }) => oldestPartAt ?? [])),
    );
    return (
      view.modifiedAt > firstRowAt || (view.modifiedAt === firstRowAt && view.modifiedAt > this.alteredAt(view.target))
    );
  }

  private async parse(name: string): Promise<Feeder> {
    const graph = this.graphs.find(({ views }) => views.some((view) => view.name === name)) as Graph;
    const view = graph.views.find((candidate) => candidate.name === name) as View;
    const source = sourceOf(graph, view);
    return feederOf(view, source, await parseView(this.clickhouse, view, graph), await this.fleetingColumnsOf(source));
  }

  /** Each send of a block draws these anew, and a table and its views need not take the same send. */
  private async fleetingColumnsOf(table: Table): Promise<string[]> {
    const feeders = await Promise.all(this.viewsInto(table).map((name) => this.feeder(name)));
    const isFleeting = (column: ColumnSpec): boolean =>
      feeders.length === 0
        ? hasChangeableDefault(table, column) && !columnsBehind(table, quoteName(column.name)).some(isClockColumn)
        : feeders.some(({ outputs }) => outputs.get(column.name)?.isFleeting ?? hasChangeableDefault(table, column));
    return table.columns.filter(isFleeting).map(({ name }) => name);
  }
}

/** A view that reads FROM another view sees the rows of that one's target. */
export function sourceOf({ views, tables }: Graph, { source }: View): Table {
  const isSource = ({ database, table }: Table | View): boolean =>
    database === source.database && table === source.table;
  return views.find(isSource)?.target ?? (tables.find(isSource) as Table);
}

function readDates(clickhouse: ClickHouse, tables: readonly Table[]): Promise<Dates[]> {
  return clickhouse.rows(
    `SELECT concat(database, '.', table) AS name, max(altered) AS alteredAt, min(written) AS oldestPartAt
     FROM (SELECT database, name AS table, toUnixTimestamp(metadata_modification_time) AS altered, NULL AS written
           FROM system.tables WHERE database IN {databases:Array(String)} AND name IN {tables:Array(String)}
           UNION ALL
           SELECT database, table, 0, toUnixTimestamp(modification_time)
           FROM system.parts WHERE database IN {databases:Array(String)} AND table IN {tables:Array(String)})
     GROUP BY database, table`,
    { databases: tables.map(({ database }) => database), tables: tables.map(({ table }) => table) },
  );
}

async function readWriters(clickhouse: ClickHouse): Promise<{ view: string; target: string }[]> {
  const views = await clickhouse.rows<{ view: string; query: string }>(
    `SELECT concat(database, '.', name) AS view, left(create_table_query, 1000) AS query
     FROM system.tables WHERE engine = 'MaterializedView'`,
  );
  return views.flatMap(({ view, query }) => {
    const tokens = tokenize(query);
    const at = tokens.findIndex((token) => isSyntax(token, 'TO'));
    const target = at < 0 ? undefined : tableNameAt(tokens, at + 1);
    return target ? { view, target: `${target.database}.${target.table}` } : [];
  });
}
