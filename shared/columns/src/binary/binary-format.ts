import { readFile } from 'node:fs/promises';
import {
  type DecodingConfig,
  Fault,
  messageOf,
  type RecordView,
  type SchemaRegistryConfig,
  textOf,
} from '@viewgate/core';
import type { Format, ItemSink, MessageReader } from '../format.ts';
import { type RegisteredSchema, RegistryClient } from '../registry/client.ts';
import { SchemaCache } from '../registry/schema-cache.ts';
import type { Writer } from '../values/writer.ts';
import type { Payload } from './payload.ts';

/** A zero, then the schema's id as a big-endian 32-bit integer. */
const HEADER_SIZE = 5;
const JSON_TYPE = /^\s*application\/json\s*(;|$)/i;

type SchemaFile = NonNullable<DecodingConfig['schema']>;

/** What sets Avro and Protobuf apart. Both compilers throw an `Error` that says what is wrong with the schema. */
export interface Dialect {
  readonly name: string;
  /** If so, a header cannot be told from data, and a stream with a schema file reads no headers. */
  readonly mayStartWithZero: boolean;
  compileRegistered(schema: RegisteredSchema, schemaName: string): Payload;
  compileFile(text: string, file: SchemaFile, schemaName: string): Payload;
}

export async function openBinaryFormat(
  dialect: Dialect,
  file: SchemaFile | undefined,
  registry: SchemaRegistryConfig | undefined,
  json: Format,
): Promise<Format> {
  const bare = file && (await loadFile(dialect, file));
  const schemas =
    registry && new SchemaCache(new RegistryClient(registry), (schema, id) => compile(dialect, schema, id));
  return {
    newReader: () => new BinaryReader(dialect, bare, schemas, json.newReader()),
    loadSchema: async (record) => schemas?.load(schemaIdOf(record)),
  };
}

/** Picks each message's schema: by the id in its header, or the stream's file, or JSON if it is marked as such. */
class BinaryReader implements MessageReader {
  private readonly readsHeaders: boolean;

  constructor(
    private readonly dialect: Dialect,
    private readonly bare: Payload | undefined,
    private readonly schemas: SchemaCache<Payload> | undefined,
    private readonly json: MessageReader,
  ) {
    this.readsHeaders = !(bare && dialect.mayStartWithZero);
  }

  read(record: RecordView, items: ItemSink): boolean {
    if (this.readsHeaders && hasHeader(record)) return this.readFramed(record, items);
    if (isMarkedJson(record)) return this.json.read(record, items);
    if (this.bare) this.bare.read(record, record.valueStart, items);
    else items.rejectMessage(lacksHeader(this.dialect));
    return true;
  }

  readPlain(record: RecordView, root: Writer): boolean {
    if (this.readsHeaders && hasHeader(record)) {
      const schema = this.schemas?.get(schemaIdOf(record));
      return typeof schema === 'object' && schema.readPlain(record, record.valueStart + HEADER_SIZE, root);
    }
    if (isMarkedJson(record)) return this.json.readPlain(record, root);
    return this.bare?.readPlain(record, record.valueStart, root) ?? false;
  }

  private readFramed(record: RecordView, items: ItemSink): boolean {
    const schema = this.schemas?.get(schemaIdOf(record));
    if (this.schemas === undefined) {
      items.rejectMessage('The message has a schema registry header, but the config has no "schema_registry".');
    } else if (schema === undefined) return false;
    else if (typeof schema === 'string') items.rejectMessage(schema);
    else schema.read(record, record.valueStart + HEADER_SIZE, items);
    return true;
  }
}

function hasHeader({ bytes, valueStart, valueEnd }: RecordView): boolean {
  return valueEnd - valueStart >= HEADER_SIZE && bytes[valueStart] === 0;
}

function schemaIdOf({ bytes, valueStart: at }: RecordView): number {
  return (bytes[at + 1]! << 24) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 8) | bytes[at + 4]!;
}

function isMarkedJson(record: RecordView): boolean {
  for (const { key, value } of record.headers()) {
    if (key.length !== 'content-type'.length || key.toString('latin1').toLowerCase() !== 'content-type') continue;
    if (value !== null && JSON_TYPE.test(value.toString('latin1'))) return true;
  }
  return false;
}

function lacksHeader({ name }: Dialect): string {
  return (
    'The message does not start with a schema registry header, which is a zero byte and a 4-byte id. ' +
    `Bare ${name} needs "schema" in the stream's config, and JSON needs the header "content-type: application/json".`
  );
}

function compile(dialect: Dialect, schema: RegisteredSchema, id: number): Payload | string {
  if (schema.type !== dialect.name.toUpperCase()) {
    return `Schema ${id} is of type ${schema.type}, but the stream's format is ${dialect.name}.`;
  }
  try {
    return dialect.compileRegistered(schema, `${dialect.name} schema ${id}`);
  } catch (error) {
    return `${dialect.name} schema ${id} cannot be used: ${messageOf(error)}.`;
  }
}

async function loadFile(dialect: Dialect, file: SchemaFile): Promise<Payload> {
  try {
    const text = textOf(await readFile(file.file), file.file);
    return dialect.compileFile(text, file, `the stream's ${dialect.name} schema file`);
  } catch (error) {
    const message = `The ${dialect.name} schema ${file.file} cannot be used: ${messageOf(error)}.`;
    throw new Fault('setup', 'schema-file', message, 'Mend the file, or "schema" in the stream\'s config.');
  }
}
