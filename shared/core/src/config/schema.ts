import { z } from 'zod';
import { auditSchema } from './audit.ts';
import { clickHouseSchema } from './clickhouse.ts';
import { httpSchema } from './http.ts';
import { ingestLimitsSchema } from './ingest.ts';
import { kafkaSchema } from './kafka.ts';
import { schemaRegistrySchema } from './registry.ts';
import { type StreamConfig, streamSchema } from './stream.ts';

export const configSchema = z.strictObject({
  kafka: kafkaSchema,
  clickhouse: clickHouseSchema,
  schema_registry: schemaRegistrySchema.optional(),
  http: httpSchema.prefault({}),
  ingest: ingestLimitsSchema.prefault({}),
  audit: auditSchema.prefault({}),
  log_level: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
  streams: z
    .record(z.string().regex(/^[\w.-]+$/), streamSchema, {
      error: (issue) =>
        issue.code === 'invalid_key'
          ? 'a stream name has only letters, digits, dots, dashes and underscores'
          : undefined,
    })
    .refine((streams) => Object.keys(streams).length > 0, 'needs at least one stream'),
});

/** Keys are spelled as in viewgate.yaml. Durations are in milliseconds and sizes in bytes. */
export interface Config extends Omit<z.output<typeof configSchema>, 'streams'> {
  readonly streams: readonly StreamConfig[];
}
