import {
  type ColumnSpec,
  type DecodedBlock,
  decodingSchema,
  type KafkaRecord,
  PINNED_SETTINGS,
  type RecordView,
  type SchemaRegistryConfig,
  type TableRows,
  type TableShape,
  viewRecord,
} from '@viewgate/core';
import { execute } from '@viewgate/stack';
import { type Database, uniqueName } from '@viewgate/stack/testing';
import { createDecoder, type Decoder } from '../src/index.ts';
import { quoteName } from '../src/types/type-name.ts';

/** A message's value, or those parts of a record that matter. */
export type Input = string | Buffer | null | Partial<KafkaRecord>;

// ClickHouse 26.3 lacks this one, and it is off by default where it exists.
const { use_strict_insert_block_limits: _, ...INSERT_SETTINGS } = PINNED_SETTINGS;

export const CLOCK = Date.UTC(2027, 2, 4, 10, 20, 30, 456);

export function recordOf(input: Input, offset = 0): RecordView {
  const isValue = typeof input === 'string' || input === null || Buffer.isBuffer(input);
  const parts = isValue ? { value: input === null ? null : Buffer.from(input) } : input;
  return viewRecord({
    topic: 'events',
    partition: 3,
    offset,
    timestamp: CLOCK,
    key: null,
    value: null,
    headers: [],
    ...parts,
  });
}

/** A table that no server has. */
export function shapeOf(types: Record<string, string>, rest: Partial<TableShape> = {}): TableShape {
  const columns = Object.entries(types).map(
    ([name, type]): ColumnSpec => ({ name, type, defaultKind: '', defaultExpression: '' }),
  );
  return {
    name: 'db.t',
    columns,
    serverTimezone: 'UTC',
    sortColumns: [],
    retentionColumns: [],
    clockColumns: [],
    ...rest,
  };
}

export async function createTable(
  db: Database,
  columns: string,
  rest: Partial<TableShape> = {},
  engine = 'Memory',
  settings: Record<string, number> = {},
): Promise<TableShape> {
  const table = uniqueName('t');
  await db.sql(`CREATE TABLE ${table} (${columns}) ENGINE = ${engine}`, {
    allow_suspicious_low_cardinality_types: 1,
    allow_suspicious_variant_types: 1,
    enable_time_time64_type: 1,
    ...settings,
  });
  const specs = await db.rows<ColumnSpec>(
    `SELECT name, type, default_kind AS defaultKind, default_expression AS defaultExpression FROM system.columns
     WHERE database = currentDatabase() AND table = '${table}' ORDER BY position`,
  );
  return shapeOf({}, { name: `${db.name}.${table}`, columns: specs, ...rest });
}

/** `config` is written as in viewgate.yaml. The first table is the stream's own. */
export function decoderFor(
  tables: TableShape | TableShape[],
  config: object = {},
  registry?: SchemaRegistryConfig,
): Promise<Decoder> {
  const all = [tables].flat();
  return createDecoder({ config: decodingSchema.parse(config), table: all[0]!.name, tables: all, registry });
}

export async function decode(decoder: Decoder, inputs: readonly Input[]): Promise<DecodedBlock> {
  const builder = decoder.newBlock();
  builder.clock = CLOCK;
  for (const [offset, input] of inputs.entries()) {
    const record = recordOf(input, offset);
    while (!builder.append(record)) await decoder.loadSchema(record);
  }
  return builder.finish();
}

export function allRows(rows: TableRows): Uint32Array {
  return Uint32Array.from({ length: rows.count }, (_, row) => row);
}

export async function insert(
  db: Database,
  rows: TableRows,
  picked = allRows(rows),
  extra: Record<string, string> = {},
): Promise<void> {
  const { format, columns, body, settings } = rows.encode(picked);
  const statement = `INSERT INTO ${rows.table} (${columns.map(quoteName).join(', ')}) FORMAT ${format}`;
  await execute(db.url, statement, { ...INSERT_SETTINGS, ...settings, ...extra }, Buffer.concat(body));
}

/** Decodes and inserts. */
export async function load(
  db: Database,
  tables: TableShape | TableShape[],
  inputs: readonly Input[],
  config: object = {},
): Promise<DecodedBlock> {
  const block = await decode(await decoderFor(tables, config), inputs);
  for (const rows of block.tables) await insert(db, rows);
  return block;
}
