import avro, { type ForSchemaOptions, type Schema, type Type } from 'avsc';

/** A type's JSON object. It has what avsc drops: logical types and other annotations. */
export interface Definition {
  readonly type: unknown;
  readonly fields?: readonly { readonly name: string; readonly type: unknown }[];
  readonly symbols?: readonly string[];
  readonly logicalType?: string;
  readonly precision?: number;
  readonly scale?: number;
  readonly 'connect.name'?: string;
}

export interface AvroSchema {
  readonly root: Type;
  readonly definitions: ReadonlyMap<Type, Definition>;
}

const KINDS = new Set('null boolean int long float double bytes string record error enum array map fixed'.split(' '));

/** `references` define named types for the schema, and for those after them. */
export function parseAvroSchema(text: string, references: Iterable<string>): AvroSchema {
  const definitions = new Map<Type, Definition>();
  const reduced = new Set<unknown>();

  function typeHook(schema: unknown, options: ForSchemaOptions): Type | undefined {
    if (typeof schema !== 'object' || Array.isArray(schema) || reduced.has(schema)) return undefined;
    const definition = schema as Definition;
    // Java lets an object wrap another type, or the name of one.
    if (definition.type && !KINDS.has(definition.type as string)) {
      return avro.Type.forSchema(definition.type as Schema, options);
    }
    const layout = layoutOf(definition);
    reduced.add(layout);
    const type = avro.Type.forSchema(layout, options);
    definitions.set(type, definition);
    return type;
  }

  const options = { typeHook, registry: Object.create(null), wrapUnions: true, omitRecordMethods: true };
  for (const reference of new Set(references)) avro.Type.forSchema(JSON.parse(reference), { ...options });
  return { root: avro.Type.forSchema(JSON.parse(text), { ...options }), definitions };
}

/**
 * Only what decides the bytes. Registries hold schemas that avsc would refuse over the rest: a default that is not of
 * a union's first branch, or a field or symbol with an accent or a dash.
 */
function layoutOf(definition: Definition): Schema {
  return {
    ...definition,
    default: undefined,
    aliases: undefined,
    fields: definition.fields?.map(({ type }, index) => ({ name: `field${index}`, type })),
    symbols: definition.symbols?.map((_, index) => `symbol${index}`),
  } as Schema;
}
