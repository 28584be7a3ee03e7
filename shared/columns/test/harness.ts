import { type ColumnSpec, type DecodedBlock, PINNED_SETTINGS, type TableRows, type TableShape } from '@viewgate/core';
import { execute } from '@viewgate/stack';
import { type Database, uniqueName } from '@viewgate/stack/testing';
import { quoteName } from '../src/types/type-name.ts';
import { allRows, decode, decoderFor, type Input, shapeOf } from './decoding.ts';

export * from './decoding.ts';

// ClickHouse 26.3 lacks this one, and it is off by default where it exists.
const { use_strict_insert_block_limits: _, ...INSERT_SETTINGS } = PINNED_SETTINGS;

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
