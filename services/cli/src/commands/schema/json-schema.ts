import { configSchema } from '@viewgate/core';
import { z } from 'zod';
import { DESCRIPTIONS } from './descriptions.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const SCALAR: JsonSchema = { anyOf: [{ type: 'string' }, { type: 'number' }, { type: 'boolean' }] };
const REFERENCE: JsonSchema = { type: 'string', pattern: '\\$\\{' };

/** For editors. It passes whatever the loader takes; the loader checks more, such as ranges and units. */
export function jsonSchema(): JsonSchema {
  const schema = z.toJSONSchema(configSchema, {
    target: 'draft-7',
    io: 'input',
    unrepresentable: 'any',
    override: ({ zodSchema, jsonSchema: node }) => loosen(zodSchema._zod.def, node),
  });
  for (const [path, key] of keysOf(schema)) {
    const name = describingName(path);
    if (name) key.description = DESCRIPTIONS[name];
  }
  return { title: 'viewgate.yaml', ...schema };
}

export function jsonSchemaText(): string {
  return `${JSON.stringify(jsonSchema(), null, 2)}\n`;
}

/** The longest end of the path that has a description. */
export function describingName(path: readonly string[]): string | undefined {
  return path.map((_, from) => path.slice(from).join('.')).find((name) => Object.hasOwn(DESCRIPTIONS, name));
}

/** Every key of the config, by its path. The names that users choose, such as a stream's, are left out of paths. */
export function* keysOf(node: unknown, path: readonly string[] = []): Generator<[string[], JsonSchema]> {
  if (typeof node !== 'object' || node === null) return;
  const { properties = {}, additionalProperties, items, anyOf = [], oneOf = [] } = node as JsonSchema;
  for (const [name, key] of Object.entries(properties)) {
    yield [[...path, name], key as JsonSchema];
    yield* keysOf(key, [...path, name]);
  }
  for (const inner of [additionalProperties, items, ...anyOf, ...oneOf]) yield* keysOf(inner, path);
}

/** Adds the spellings that the loader takes before zod's types see a value. */
function loosen(def: z.core.$ZodTypes['_zod']['def'], node: JsonSchema): void {
  const orElse = (other: JsonSchema): void => {
    const own = { ...node };
    for (const key of Object.keys(node)) delete node[key];
    node.anyOf = [own, other];
  };
  if (def.type === 'pipe' && def.in._zod.def.type === 'transform')
    orElse(node.properties ? { not: { type: 'object' } } : SCALAR);
  else if (def.type === 'enum' || (def.type === 'string' && node.pattern)) orElse(REFERENCE);
  // A section whose entries are commented out.
  else if (def.type === 'object' || def.type === 'record') node.type = ['object', 'null'] as never;
  else if (def.type === 'default' && typeof def.defaultValue !== 'object') node.default = def.defaultValue;
}
