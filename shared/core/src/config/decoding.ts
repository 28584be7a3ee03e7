import { z } from 'zod';
import { duration, flag, listOf, size, text, wholeNumber } from './scalars.ts';

const columnMapping = z.strictObject({
  field: text.optional(),
  kafka: z.enum(['topic', 'partition', 'offset', 'timestamp', 'key', 'headers', 'value']).optional(),
  header: text.optional(),
  unit: z.enum(['s', 'ms', 'us', 'ns']).optional(),
  required: flag.optional(),
});

const literal = z.union([z.string(), z.number(), z.boolean()]);

const route = z.strictObject({
  when: z.strictObject({
    field: text.optional(),
    header: text.optional(),
    key: flag.optional(),
    equals: literal.optional(),
    one_of: z.array(literal).optional(),
    prefix: text.optional(),
    exists: flag.optional(),
  }),
  table: text.optional(),
  drop: flag.optional(),
});

const dedupe = z.strictObject({
  key: listOf(text).optional(),
  header: text.optional(),
  window: duration(1, 366 * 86_400_000).prefault('1h'),
  /** The user's word that equal keys share a partition, which lets the group spread the topic. */
  partitioned_by_key: flag.default(false),
  /** The ledger's table; by default `viewgate_dedupe` beside the stream's table. */
  ledger: text.optional(),
});

/** The keys of a stream that say how its messages become rows. */
export const decodingSchema = z.strictObject({
  format: z.enum(['json', 'avro', 'protobuf']).default('json'),
  /** For messages with no registry header. `file` is relative to the config file, and absolute once loaded. */
  schema: z.strictObject({ file: text, message: text.optional() }).optional(),
  columns: z.record(z.string(), columnMapping).default({}),
  routes: z.array(route).default([]),
  dedupe: dedupe.optional(),
  limits: z
    .strictObject({
      message_size: size.prefault('64MB'),
      decompressed_size: size.prefault('256MB'),
      nesting: wholeNumber(1, 1000).default(128),
    })
    .prefault({}),
});

export type DecodingConfig = z.output<typeof decodingSchema>;
