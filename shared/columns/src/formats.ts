import { type DecodingConfig, Fault, type SchemaRegistryConfig } from '@viewgate/core';
import type { Format } from './format.ts';
import { jsonFormat } from './json/reader.ts';

export async function openFormat(config: DecodingConfig, _registry: SchemaRegistryConfig | undefined): Promise<Format> {
  if (config.format === 'json') return jsonFormat(config.limits.nesting);
  throw new Fault('setup', 'unknown-format', `There is no reader for ${config.format}.`);
}
