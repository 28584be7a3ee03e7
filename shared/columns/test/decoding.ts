import {
  type ColumnSpec,
  type DecodedBlock,
  decodingSchema,
  type KafkaRecord,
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
