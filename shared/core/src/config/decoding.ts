import { z } from 'zod';
import { duration, flag, listOf, size, text, wholeNumber } from './scalars.ts';

/** A name, a path with dots, or the steps of a path whose names hold dots. */
const fieldPath = z.union([text, z.array(text).min(1)], 'expected a name, a path such as user.id, or a list of names');
export type FieldPath = z.output<typeof fieldPath>;

/** Refuses an object that has more than one of these keys or, if one is needed, none. */
function oneOf(
  keys: readonly string[],
  needed: boolean,
): (given: Record<string, unknown>, context: z.RefinementCtx) => void {
  return (given, context) => {
    const count = keys.filter(
      (key) => given[key] !== undefined && (given[key] !== false || key === 'equals' || key === 'exists'),
    ).length;
    if (count === 1 || (count === 0 && !needed)) return;
    const list = keys.map((key) => `"${key}"`).join(', ');
    context.addIssue({ code: 'custom', message: `${count === 0 ? 'needs' : 'takes only'} one of ${list}` });
  };
}

const columnMapping = z.preprocess(
  (given) => (typeof given === 'string' ? { field: given } : given),
  z
    .strictObject({
      field: fieldPath.optional(),
      kafka: z.enum(['topic', 'partition', 'offset', 'timestamp', 'key', 'headers', 'value']).optional(),
      header: text.optional(),
      /** A path in the Debezium envelope, such as `source.lsn`. */
      envelope: fieldPath.optional(),
      /** The column is 1 for a delete and 0 otherwise. */
      deleted: flag.optional(),
      unit: z.enum(['s', 'ms', 'us', 'ns']).optional(),
      required: flag.optional(),
    })
    .superRefine(oneOf(['field', 'kafka', 'header', 'envelope', 'deleted'], false)),
);
export type ColumnMapping = z.output<typeof columnMapping>;

const literal = z
  .union([z.string(), z.number(), z.boolean()], 'expected text, a number, true or false')
  .refine(
    (value) => !Number.isInteger(value) || Number.isSafeInteger(value),
    'is too long to keep every digit: put it in quotes',
  );

const route = z
  .strictObject({
    when: z
      .strictObject({
        field: fieldPath.optional(),
        header: text.optional(),
        key: flag.optional(),
        equals: literal.optional(),
        one_of: listOf(literal).optional(),
        prefix: text.optional(),
        exists: flag.optional(),
      })
      .superRefine(oneOf(['field', 'header', 'key'], true))
      .superRefine(oneOf(['equals', 'one_of', 'prefix', 'exists'], true)),
    table: text.optional(),
    drop: flag.optional(),
  })
  .superRefine(oneOf(['table', 'drop'], true));
export type Route = z.output<typeof route>;

const dedupe = z
  .strictObject({
    key: listOf(text).optional(),
    header: text.optional(),
    window: duration(1, 366 * 86_400_000).prefault('1h'),
    /** The user's word that equal keys share a partition, which lets the group spread the topic. */
    partitioned_by_key: flag.default(false),
  })
  .superRefine(oneOf(['key', 'header'], false));

/** The keys of a stream that say how its messages become rows. */
export const decodingSchema = z.strictObject({
  format: z.enum(['json', 'avro', 'protobuf']).default('json'),
  /** For messages with no registry header. `file` is relative to the config file, and absolute once loaded. */
  schema: z.strictObject({ file: text, message: text.optional() }).optional(),
  columns: z.record(z.string(), columnMapping).default({}),
  /** The array of which each element gives a row. */
  explode: fieldPath.optional(),
  envelope: z.enum(['debezium']).optional(),
  tombstones: z.enum(['skip', 'delete', 'dead_letter']).default('skip'),
  routes: z.array(route).default([]),
  dedupe: dedupe.optional(),
  limits: z
    .strictObject({
      message_size: size.prefault('64MB'),
      decompressed_size: size.prefault('256MB'),
      nesting: wholeNumber(1, 1000).default(128),
      /** The memory that the rows of one message may take. */
      rows_size: size.prefault('128MB'),
      /** A message with more bad items is one letter, since each letter holds the whole message. */
      bad_items: wholeNumber(1).default(1000),
    })
    .prefault({}),
});

export type DecodingConfig = z.output<typeof decodingSchema>;
