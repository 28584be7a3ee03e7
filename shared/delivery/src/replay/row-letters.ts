import {
  findPath,
  type Graph,
  obstaclesOf,
  pathsBelow,
  readGraph,
  shapeOf,
  storedColumns,
  type Table,
} from '@viewgate/clickhouse';
import { createDecoder, type Decoder } from '@viewgate/columns';
import { type DecodedBlock, decodingSchema, Fault, type TableRows } from '@viewgate/core';
import { bytesOf, type StoredLetter } from '@viewgate/letters';
import type { Layout, Pipeline } from '../pipeline.ts';
import type { Entry } from './batch.ts';

/** A rebuild's letters hold rows of the view's own source, which need not be one of the stream's tables. */
export async function withTables(pipeline: Pipeline, layout: Layout, tables: Iterable<string>): Promise<Layout> {
  const graphs = new Map(layout.graphs);
  for (const table of tables) {
    try {
      if (!graphs.has(table)) graphs.set(table, await readGraph(pipeline.clickhouse, table));
    } catch (error) {
      if (!(error instanceof Fault && error.code === 'table-missing')) throw error;
    }
  }
  return { ...layout, graphs };
}

export async function layoutFor(pipeline: Pipeline, { table, path, isRow }: Entry): Promise<Layout> {
  const layout = await pipeline.readLayout();
  if (!isRow || table === undefined || layout.graphs.has(table)) return layout;
  const graph = await readGraph(pipeline.clickhouse, table);
  const entry = findPath(graph, path) ?? [];
  const written = [entry, ...pathsBelow(graph, entry)].map((views) => views.at(-1)?.target);
  const obstacle = obstaclesOf(graph).find((candidate) => written.includes(candidate.table));
  if (obstacle && pipeline.stream.delivery === 'exactly_once') {
    throw new Fault('setup', obstacle.rule, obstacle.message, obstacle.fix);
  }
  return { ...layout, graphs: new Map([...layout.graphs, [table, graph]]) };
}

const NEWLINE = Buffer.from('\n');

/** The server reads back what it wrote itself, which is exact for every type, aggregate states included. */
export function rowsAsStored(table: Table, letters: readonly StoredLetter[]): DecodedBlock {
  const values = letters.map(({ value, value_encoding }) => bytesOf(value ?? '', value_encoding));
  const stored = storedColumns(table);
  const isWhole = values.every((value) => {
    const row = JSON.parse(value.toString());
    return stored.every(({ name }) => Object.hasOwn(row, name));
  });
  // ClickHouse 26.3 cannot both take a materialized column and fill in one that was added since.
  const columns = stored.flatMap(({ name, defaultKind }) => (isWhole || defaultKind !== 'MATERIALIZED' ? name : []));
  const settings = {
    date_time_input_format: 'best_effort',
    input_format_defaults_for_omitted_fields: isWhole ? '0' : '1',
    // A column may have been dropped since.
    input_format_skip_unknown_fields: '1',
  };
  const rows: TableRows = {
    table: table.name,
    count: values.length,
    recordOf: (row) => row,
    itemOf: () => 0,
    likeness: () => undefined,
    encode: (list) => ({
      format: 'JSONEachRow',
      columns,
      body: [Buffer.concat(Array.from(list, (row) => [values[row]!, NEWLINE]).flat())],
      settings,
    }),
  };
  const counts = { tombstones: 0, dropped: 0, unknownFields: new Map(), missingColumns: new Map() };
  return { tables: [rows], rejections: [], itemsIn: () => 1, counts, release: () => {} };
}

/** For rows that a person has mended, since the server would store a wrong value without an error. */
export function rowDecoder(graph: Graph): Promise<Decoder> {
  const columns = storedColumns(graph.root).map((column) =>
    column.defaultKind === 'MATERIALIZED' ? { ...column, defaultKind: 'DEFAULT' as const } : column,
  );
  const shape = { ...shapeOf(graph), columns };
  return createDecoder({ config: decodingSchema.parse({}), table: shape.name, tables: [shape] });
}
