import { z } from 'zod';
import { auditSchema } from './audit.ts';
import { clickHouseSchema } from './clickhouse.ts';
import { httpSchema } from './http.ts';
import { ingestLimitsSchema } from './ingest.ts';
import { kafkaSchema } from './kafka.ts';
import { schemaRegistrySchema } from './registry.ts';
import { size, wholeNumber } from './scalars.ts';
import { type StreamConfig, streamSchema } from './stream.ts';

const MOST_WORKERS = 64;

export const workersSchema = z.union(
  [z.literal('auto'), wholeNumber(1, MOST_WORKERS)],
  `expected auto, or a whole number from 1 to ${MOST_WORKERS}`,
);

export const configSchema = z.strictObject({
  kafka: kafkaSchema,
  clickhouse: clickHouseSchema,
  schema_registry: schemaRegistrySchema.optional(),
  http: httpSchema.prefault({}),
  ingest: ingestLimitsSchema.prefault({}),
  audit: auditSchema.prefault({}),
  workers: workersSchema.default('auto'),
  /** For fetched records and blocks, over all streams and workers. Its default depends on other keys. */
  memory: size.refine((bytes) => bytes >= 8 << 20, 'must be at least 8MB').optional(),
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
