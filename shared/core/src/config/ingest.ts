import { z } from 'zod';
import { duration, flag, listOf, size, text, topicName, wholeNumber } from './scalars.ts';

/** What one process allows HTTP ingest, over all its streams. */
export const ingestLimitsSchema = z.strictObject({
  body_size: size.prefault('16MB'),
  decompressed_size: size.prefault('32MB'),
  events: wholeNumber(1).default(100_000),
  /** The memory that unanswered requests may take together. */
  in_flight: size.prefault('128MB'),
  /** How long a client may take to send its request. */
  request_timeout: duration(100).prefault('30s'),
  /** How long `?wait=true` waits. */
  wait_timeout: duration(1).prefault('30s'),
});
export type IngestLimits = z.output<typeof ingestLimitsSchema>;

export const token = z
  .string('expected text: put the token in quotes')
  .trim()
  .regex(/^[!-~]+$/, 'a token has one or more ASCII characters, and no spaces');

/** As a browser spells it: in lower case, with no default port and no slash at the end. */
const origin = text.transform((given, context) => {
  if (given === '*') return given;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.host && !url.host.includes('*') && url.pathname.length <= 1) return `${url.protocol}//${url.host}`;
  context.addIssue({ code: 'custom', message: 'expected "*", or an origin such as https://app.example.com' });
  return z.NEVER;
});

/** `ingest: false` is short for `ingest: { enabled: false }`. */
export const streamIngestSchema = z.preprocess(
  (given) => (typeof given === 'object' ? given : { enabled: given }),
  z.strictObject({
    enabled: flag.optional(),
    tokens: listOf(token).optional(),
    origins: listOf(origin).optional(),
    /** The field that becomes the record's key, and so picks its partition. */
    key: text.optional(),
    topic: topicName.optional(),
  }),
);

interface Subscriber {
  readonly topic?: readonly string[];
  readonly topic_pattern?: RegExp;
  readonly ingest: z.output<typeof streamIngestSchema>;
}

/** Where the stream's events are produced. Undefined if it takes none: a pattern names no topic by itself. */
export function ingestTopicOf({ topic, ingest }: Subscriber): string | undefined {
  return ingest.enabled === false ? undefined : (ingest.topic ?? topic?.[0]);
}

/** Events that went to a topic which the stream does not read would be acknowledged and never arrive. */
export function ingestConflictOf(stream: Subscriber, letterTopics: readonly string[]): string | undefined {
  const { enabled, topic, tokens, origins, key } = stream.ingest;
  if (enabled === false) return undefined;
  if (topic === undefined) {
    const isWanted = (enabled ?? tokens ?? origins ?? key) !== undefined;
    return isWanted && !stream.topic ? 'needs "topic", to say which topic of the pattern takes the events' : undefined;
  }
  const isSkipped = topic.startsWith('__') || topic.endsWith('.dlq') || letterTopics.includes(topic);
  const isRead = stream.topic?.includes(topic) ?? (stream.topic_pattern?.test(topic) && !isSkipped);
  return isRead ? undefined : `the stream does not read the topic ${topic}`;
}
