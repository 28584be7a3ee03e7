import { z } from 'zod';
import { decodingSchema } from './decoding.ts';
import { streamIngestSchema } from './ingest.ts';
import { duration, flag, listOf, share, size, text, topicName, wholeNumber } from './scalars.ts';
import { refusalOfSetting } from './settings.ts';

const viewPolicy = z.enum(['dead_letter', 'reject_row', 'halt', 'ignore']);
export type ViewPolicy = z.output<typeof viewPolicy>;

const settings = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()], 'expected text, a number, true or false'))
  .superRefine((given, context) => {
    for (const [name, value] of Object.entries(given)) {
      const message = refusalOfSetting(name, value);
      if (message) context.addIssue({ code: 'custom', path: [name], message });
    }
  });

const parallelViews = z.union([z.literal('auto'), flag], 'expected auto, true or false');

const topicPattern = text.transform((source, context) => {
  try {
    return new RegExp(`^(?:${source})$`);
  } catch {
    context.addIssue({ code: 'custom', message: 'expected a regular expression' });
    return z.NEVER;
  }
});

/** What a routed table may set apart from its stream. */
const tableOptions = z.strictObject({
  parallel_view_processing: parallelViews.optional(),
  on_view_error: viewPolicy.optional(),
  sharding_key: text.optional(),
  settings: settings.default({}),
});

export const streamSchema = z
  .strictObject({
    topic: listOf(topicName).optional(),
    topic_pattern: topicPattern.optional(),
    table: text,
    /** An integer expression over the table's columns. Without one, a whole block goes to one shard. */
    sharding_key: text.optional(),
    ...decodingSchema.shape,
    block: z
      .strictObject({
        max_rows: wholeNumber(1, 50_000_000).default(500_000),
        max_bytes: size.prefault('64MB'),
        min_wait: duration().optional(),
        max_wait: duration().optional(),
      })
      // A max_wait alone means just that wait.
      .transform(({ min_wait, max_wait, ...block }) => ({
        ...block,
        min_wait: min_wait ?? max_wait ?? 1_000,
        max_wait: max_wait ?? Math.max(min_wait ?? 0, 10_000),
      }))
      .refine(({ min_wait, max_wait }) => min_wait <= max_wait, 'min_wait must not be longer than max_wait')
      .prefault({}),
    delivery: z.enum(['exactly_once', 'at_least_once']).default('exactly_once'),
    parallel_view_processing: parallelViews.default('auto'),
    on_view_error: viewPolicy.default('dead_letter'),
    views: z
      .record(z.string(), z.strictObject({ on_error: viewPolicy.optional(), min_pass: share.optional() }))
      .default({}),
    tables: z.record(z.string(), tableOptions).default({}),
    dead_letter_topic: topicName.optional(),
    /** The consumer group of the sink that this stream replaces, at whose offsets it starts. */
    take_over: text.optional(),
    ingest: streamIngestSchema.prefault({}),
    settings: settings.default({}),
  })
  .superRefine((stream, context) => {
    if (!stream.topic === !stream.topic_pattern) {
      context.addIssue({ code: 'custom', message: 'needs either "topic" or "topic_pattern"' });
    }
  });

type StreamAsWritten = z.output<typeof streamSchema>;

/** A stream with every default filled in, and every table and view named as `db.name`. */
export interface StreamConfig extends StreamAsWritten {
  readonly name: string;
  /** The consumer group. */
  readonly group: string;
  readonly dead_letter_topic: string;
}

/** The stream's own table, then those of its routes. */
export function tablesOf(stream: StreamConfig): string[] {
  return [...new Set([stream.table, ...stream.routes.flatMap((route) => route.table ?? [])])];
}

export function shardingKeyOf(stream: StreamConfig, table: string): string | undefined {
  return stream.tables[table]?.sharding_key ?? stream.sharding_key;
}

export function policyOf(stream: StreamConfig, table: string, view: string): ViewPolicy {
  return stream.views[view]?.on_error ?? stream.tables[table]?.on_view_error ?? stream.on_view_error;
}
