import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { auditSchema } from './audit.ts';
import { ingestLimitsSchema } from './ingest.ts';
import { duration, httpUrl, listOf, text, wholeNumber } from './scalars.ts';
import { type StreamConfig, streamSchema } from './stream.ts';

const brokers = listOf(text)
  .transform((entries) => entries.flatMap((entry) => entry.split(',')).map((broker) => broker.trim()))
  .pipe(z.array(z.string().regex(/^(\[[\da-f:]+\]|[\w.-]+):\d{1,5}$/i, 'expected host:port')));

const secret = z.union([z.string(), z.number()], 'expected text').transform(String);

const kafkaSchema = z.strictObject({
  brokers,
  group: text.default('viewgate'),
  session_timeout: duration(100).prefault('30s'),
});

/** A URL may carry the database and the credentials, as ClickHouse's own clients take them. Their keys win. */
const clickHouseSchema = z
  .strictObject({
    url: httpUrl,
    /** For names that are given without one. */
    database: text.optional(),
    username: text.optional(),
    password: secret.optional(),
    request_timeout: duration(100).prefault('5m'),
  })
  .transform((given, context) => {
    const { origin, pathname, username, password, searchParams } = new URL(given.url);
    const stray = [...searchParams.keys()].find((key) => !['database', 'user', 'password'].includes(key));
    if (stray)
      context.addIssue({
        code: 'custom',
        path: ['url'],
        message: `cannot take "${stray}": put it under a stream's "settings"`,
      });
    const inUrl = (part: string, parameter: string): string | undefined =>
      searchParams.get(parameter) ?? (percentDecode(part) || undefined);
    return {
      ...given,
      url: origin,
      database: given.database ?? inUrl(pathname.replaceAll('/', ''), 'database') ?? 'default',
      username: given.username ?? inUrl(username, 'user'),
      password: given.password ?? inUrl(password, 'password'),
    };
  });

const schemaRegistrySchema = z.strictObject({
  url: httpUrl,
  username: text.optional(),
  password: secret.optional(),
});

const httpSchema = z.strictObject({
  host: text.default('127.0.0.1'),
  port: wholeNumber(0, 65_535).default(8080),
});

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

export type KafkaConfig = z.output<typeof kafkaSchema>;
export type ClickHouseConfig = z.output<typeof clickHouseSchema>;
export type SchemaRegistryConfig = z.output<typeof schemaRegistrySchema>;

/** Keys are spelled as in viewgate.yaml. Durations are in milliseconds and sizes in bytes. */
export interface Config extends Omit<z.output<typeof configSchema>, 'streams'> {
  readonly streams: readonly StreamConfig[];
}
