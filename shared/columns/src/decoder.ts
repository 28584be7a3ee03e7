import { setFlagsFromString } from 'node:v8';
import { type DecodingConfig, Fault, type SchemaRegistryConfig, suggest, type TableShape } from '@viewgate/core';
import type { Decoder } from './api.ts';
import { Builder } from './block/builder.ts';
import { keyAsValue } from './block/tombstones.ts';
import { openFormat } from './formats.ts';

// A value passes through more small functions than V8 inlines unless it is told to. A higher limit costs more in
// compiling than it saves.
setFlagsFromString('--max-inlined-bytecode-size-cumulative=1600');

/** One block fills while another is delivered. */
const KEPT_BUILDERS = 2;

export interface DecoderOptions {
  readonly config: DecodingConfig;
  /** The stream's own table. */
  readonly table: string;
  /** That table, and those of the routes. */
  readonly tables: readonly TableShape[];
  readonly registry?: SchemaRegistryConfig;
}

/** Throws a setup `Fault` for a type that cannot be filled, or a mapping that does not fit the tables. */
export async function createDecoder({ config, table, tables, registry }: DecoderOptions): Promise<Decoder> {
  const names = new Set([table, ...config.routes.flatMap((route) => route.table ?? [])]);
  const shapes = [...names].map((name) => {
    const shape = tables.find((candidate) => candidate.name === name);
    if (shape === undefined) throw new Error(`The decoder was not given the shape of ${name}`);
    return shape;
  });
  checkMappedNames(config, shapes);
  for (const shape of shapes) checkDeletes(config, shape);

  const format = await openFormat(config, registry);
  const idle: Builder[] = [];
  const keep = (builder: Builder): void => {
    if (idle.length < KEPT_BUILDERS) idle.push(builder);
  };
  const build = (): Builder => new Builder(config, shapes, format.newReader(), keep);
  keep(build());
  return {
    newBlock: () => {
      const builder = idle.pop() ?? build();
      builder.clock = Date.now();
      return builder;
    },
    loadSchema: (record) => format.loadSchema(record.valueStart < 0 ? keyAsValue(record) : record),
    shrink: () => void idle.splice(0),
  };
}

function checkMappedNames({ columns, envelope }: DecodingConfig, shapes: readonly TableShape[]): void {
  const known = shapes.flatMap((shape) => shape.columns.map(({ name }) => name));
  const tables = shapes.map((shape) => shape.name).join(' or ');
  for (const [name, mapping] of Object.entries(columns)) {
    if (!known.includes(name)) {
      const message = `"columns" maps ${name}, which is no column of ${tables}${suggest(name, known)}`;
      throw new Fault('setup', 'bad-mapping', message, 'Add the column, or mend the name.');
    }
    if (mapping.envelope !== undefined && envelope === undefined) {
      const message = `Column ${name} is mapped from an envelope, and the stream has none.`;
      throw new Fault('setup', 'bad-mapping', message, 'Add "envelope: debezium" to the stream.');
    }
  }
}

/** A delete that the table cannot mark would be stored as a live row. */
function checkDeletes({ columns, envelope, tombstones }: DecodingConfig, shape: TableShape): void {
  const mappings = shape.columns.flatMap(({ name }) => (Object.hasOwn(columns, name) ? columns[name]! : []));
  const keepsOperation = tombstones !== 'delete' && mappings.some((mapping) => String(mapping.envelope) === 'op');
  if ((envelope === undefined && tombstones !== 'delete') || keepsOperation || mappings.some(({ deleted }) => deleted))
    return;
  const message = `The stream stores deletes, and no column of ${shape.name} marks them.`;
  throw new Fault('setup', 'bad-mapping', message, 'Map one under "columns", such as "is_deleted: { deleted: true }".');
}
