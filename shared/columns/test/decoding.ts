import assert from 'node:assert/strict';
import {
  type ColumnSpec,
  type DecodedBlock,
  decodingSchema,
  type KafkaRecord,
  type RecordCursor,
  type RecordView,
  type SchemaRegistryConfig,
  type TableRows,
  type TableShape,
  viewRecord,
} from '@viewgate/core';
import { createDecoder, type Decoder } from '../src/index.ts';

/** A message's value, or those parts of a record that matter. */
export type Input = string | Buffer | null | Partial<KafkaRecord>;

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
    retentionColumns: [],
    clockColumns: [],
    ...rest,
  };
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

/** Decodes as the gateway does, in runs, and insists that appending each record alone gives the very same block. */
export async function decode(decoder: Decoder, inputs: readonly Input[]): Promise<DecodedBlock> {
  const inRuns = await fill(decoder, inputs, true);
  const alone = await fill(decoder, inputs, false);
  assert.deepEqual(contentOf(inRuns, inputs.length), contentOf(alone, inputs.length));
  alone.release();
  return inRuns;
}

async function fill(decoder: Decoder, inputs: readonly Input[], hasRuns: boolean): Promise<DecodedBlock> {
  const builder = decoder.newBlock();
  builder.clock = CLOCK;
  for (const cursor = cursorOver(inputs); cursor.next(); ) {
    if (hasRuns && builder.appendRun(cursor, inputs.length) > 0) continue;
    while (!builder.append(cursor)) await decoder.loadSchema(cursor);
  }
  return builder.finish();
}

/** The records lie in one buffer, as a batch's do. */
export function cursorOver(inputs: readonly Input[]): RecordCursor {
  const views = inputs.map(recordOf);
  const bytes = Buffer.concat(views.map((view) => view.bytes));
  let start = 0;
  const records = views.map((view) => {
    const base = start;
    start += view.bytes.length;
    const moved = (['keyStart', 'keyEnd', 'valueStart', 'valueEnd'] as const).filter((name) => view[name] >= 0);
    return { ...view, ...Object.fromEntries(moved.map((name) => [name, view[name] + base])), bytes };
  });
  let at = -1;
  const cursor = {
    ...recordOf(null),
    batchSize: 1000,
    mark: () => at,
    returnTo(mark: number) {
      at = mark;
      Object.assign(cursor, records[at]);
    },
    next() {
      if (at + 1 === records.length) return false;
      cursor.returnTo(at + 1);
      return true;
    },
  };
  return cursor;
}

function contentOf({ tables, rejections, counts, itemsIn }: DecodedBlock, records: number) {
  return {
    rejections,
    counts,
    items: Uint32Array.from({ length: records }, (_, record) => itemsIn(record)),
    tables: tables.map((rows) => ({
      body: Buffer.concat(rows.encode(allRows(rows)).body),
      records: allRows(rows).map((row) => rows.recordOf(row)),
      items: allRows(rows).map((row) => rows.itemOf(row)),
      keys: rows.keyHashes,
    })),
  };
}

export function allRows(rows: TableRows): Uint32Array {
  return Uint32Array.from({ length: rows.count }, (_, row) => row);
}
