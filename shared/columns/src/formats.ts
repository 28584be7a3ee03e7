import type { DecodingConfig, SchemaRegistryConfig } from '@viewgate/core';
import { openBinaryFormat } from './binary/binary-format.ts';
import type { Format } from './format.ts';
import { jsonFormat } from './json/reader.ts';

export async function openFormat(config: DecodingConfig, registry: SchemaRegistryConfig | undefined): Promise<Format> {
  const { nesting } = config.limits;
  const json = jsonFormat(nesting);
  if (config.format === 'json') return json;
  // Loaded on demand, so that a JSON stream starts without the schema libraries.
  const dialect =
    config.format === 'avro'
      ? (await import('./avro/dialect.ts')).avroDialect(nesting)
      : (await import('./protobuf/dialect.ts')).protobufDialect(nesting);
  return openBinaryFormat(dialect, config.schema, registry, json);
}
