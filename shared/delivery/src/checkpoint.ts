import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Fault, type Position, partitionKey } from '@viewgate/core';
import type { CommittedOffset } from '@viewgate/kafka';
import { z } from 'zod';
import { type Progress, progressSchema } from './journal.ts';

const FORMAT = 1;
/** The broker's default for `offset.metadata.max.bytes`. Going past it would let the rest of a commit stand. */
const MOST_BYTES = 4096;

/** Each shard has a fingerprint of much the same views, so progress that is too long packs well. */
const pack = (progress: Progress): string => deflateRawSync(JSON.stringify(progress)).toString('base64');
const unpack = (given: unknown): unknown =>
  typeof given === 'string' ? JSON.parse(inflateRawSync(Buffer.from(given, 'base64')).toString()) : given;

const checkpointSchema = z.object({
  viewgate: z.literal(FORMAT),
  topicId: z.string(),
  /** This partition's share of a sealed block: from the committed offset up to `end`. */
  intent: z
    .object({
      block: z.string(),
      time: z.number(),
      partitions: z.int(),
      end: z.int(),
      records: z.int(),
      /** In one partition only, so that a change to it is atomic. */
      progress: z.preprocess(unpack, progressSchema).optional(),
    })
    .optional(),
  /** Why the partition's owner is stuck, for `status` in another process. */
  hold: z
    .object({
      kind: z.enum(['passing', 'setup', 'judgement']),
      code: z.string(),
      message: z.string(),
      fix: z.string().optional(),
      since: z.number(),
    })
    .optional(),
  /** The first block by today's routes. Records before it may have gone elsewhere, so an audit does not look for them. */
  first: z.object({ offset: z.int(), time: z.number(), routing: z.string() }).optional(),
  paused: z.boolean().optional(),
  /** What the owner has chosen by itself and why, in sentences, for `status`. */
  choices: z.array(z.string()).optional(),
});

/** A committed offset with what viewgate keeps in its metadata. */
export interface Checkpoint extends Position, Omit<z.output<typeof checkpointSchema>, 'viewgate'> {}

export function toCommit({ topic, partition, offset, hold, choices, ...state }: Checkpoint): CommittedOffset {
  const spell = (held: Checkpoint['hold'], intent: unknown): string =>
    JSON.stringify({
      viewgate: FORMAT,
      ...state,
      intent,
      hold: held,
      choices: hold ? undefined : choices?.slice(0, 4).map((text) => text.slice(0, 200)),
    });
  const brief = (length: number): Checkpoint['hold'] =>
    hold && { ...hold, message: hold.message.slice(0, length), fix: hold.fix?.slice(0, length) };
  const fit = (intent: unknown, holds: Checkpoint['hold'][]): string | undefined =>
    holds.map((held) => spell(held, intent)).find((text) => Buffer.byteLength(text) <= MOST_BYTES);
  const { intent } = state;
  const metadata =
    fit(intent, [brief(1200)]) ??
    fit(intent?.progress ? { ...intent, progress: pack(intent.progress) } : intent, [
      brief(1200),
      brief(200),
      undefined,
    ]);
  if (metadata !== undefined) return { topic, partition, offset, metadata };
  const message = `The intent for a block does not fit in the ${MOST_BYTES} bytes that Kafka keeps with an offset.`;
  throw new Fault(
    'setup',
    'intent-too-large',
    message,
    'Split the stream, so that each has at most 60 views, and 100 tables over all shards.',
  );
}

/** Undefined for an offset that something else committed, such as a reset or the sink that viewgate replaces. */
export function fromCommit({ metadata, ...position }: CommittedOffset): Checkpoint | undefined {
  if (!metadata.startsWith('{"viewgate":')) return undefined;
  const parsed = checkpointSchema.safeParse(JSON.parse(metadata));
  if (!parsed.success) {
    const message = `The offset of ${partitionKey(position)} was committed in a format that this release cannot read.`;
    throw new Fault('setup', 'format-unknown', message, 'Run the release of viewgate that wrote it, or a later one.');
  }
  const { viewgate, ...state } = parsed.data;
  return { ...position, ...state };
}

export type IntentPart = Checkpoint & { readonly intent: NonNullable<Checkpoint['intent']> };

/** A block that was sealed and not closed. */
export interface OpenIntent {
  readonly block: string;
  readonly time: number;
  readonly parts: readonly IntentPart[];
  /** Undefined unless all its partitions are there, as they are not after a reset of one. */
  readonly progress: Progress | undefined;
}

export function openIntents(offsets: readonly CommittedOffset[]): OpenIntent[] {
  const byBlock = new Map<string, IntentPart[]>();
  for (const checkpoint of offsets.map(fromCommit)) {
    if (!checkpoint?.intent) continue;
    const parts = byBlock.get(checkpoint.intent.block) ?? [];
    byBlock.set(checkpoint.intent.block, parts);
    parts.push({ ...checkpoint, intent: checkpoint.intent });
  }
  return Array.from(byBlock, ([block, parts]) => {
    const { time, partitions } = parts[0]!.intent;
    const progress = parts.find(({ intent }) => intent.progress)?.intent.progress;
    return { block, time, parts, progress: parts.length === partitions ? progress : undefined };
  });
}
