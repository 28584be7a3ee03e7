import { isUtf8 } from 'node:buffer';
import { Fault, type Letter, type Miss, type Position, shortHash } from '@viewgate/core';
import { z } from 'zod';

export const FORMAT = 1;

const encoding = z.literal('base64').optional().describe('Absent when the field holds the bytes as UTF-8 text.');
const bytesField = z.string().nullable();

/** A letter as the topic stores it and as `dlq` prints it. */
export const letterSchema = z
  .object({
    format: z.literal(FORMAT),
    id: z.string().describe("Also the Kafka record's key."),
    stream: z.string(),
    group: z.string().describe("The stream's consumer group."),
    stage: z.enum(['decode', 'table', 'view']),
    table: z.string().optional().describe('The table that the rows were bound for.'),
    shard: z.string().optional().describe('With several shards, the one that the rows were bound for.'),
    view: z.string().optional().describe('The view that threw.'),
    path: z.array(z.string()).describe('The views from the table down to that view.'),
    error: z.object({
      message: z.string(),
      code: z.int().optional().describe("ClickHouse's error code."),
      name: z.string().optional().describe("That code's name."),
      column: z.string().optional().describe('The column that could not take its value.'),
      scope: z.enum(['set', 'presumed']).optional().describe('Absent when the row was seen to fail alone.'),
    }),
    time: z.string().describe('When the record was read, in ISO 8601.'),
    block: z.string().describe('The block or replay that wrote the letter.'),
    attempt: z.string().optional().describe('The latest replay in which it failed again.'),
    topic: z.string(),
    partition: z.int(),
    offset: z.int(),
    timestamp: z.number().describe("The record's own time, in milliseconds since the epoch."),
    items: z.array(z.int()).optional().describe('The items of the message that are meant, from 0. Absent means all.'),
    item_count: z.int().optional().describe('With `items`: how many the message has.'),
    batch: z.boolean().optional().describe('The value is a whole Kafka record batch that could not be unpacked.'),
    row: z.boolean().optional().describe('The value is a row of `table` as JSON, and the position is not in Kafka.'),
    key: bytesField,
    key_encoding: encoding,
    headers: z.array(
      z.object({ key: z.string(), key_encoding: encoding, value: bytesField, value_encoding: encoding }),
    ),
    value: bytesField,
    value_encoding: encoding,
    mended: z.string().optional().describe('What a person corrected the value to.'),
    mended_encoding: encoding,
  })
  .meta({ title: 'viewgate dead letter' });

export type LetterJson = z.output<typeof letterSchema>;

type Encoding = LetterJson['value_encoding'];

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON would spell each of these in six bytes
const BINARY = /[\0-\x08\x0b\x0c\x0e-\x1f]/;

/** Text stays readable and editable; anything else is base64. Either way the bytes come back exactly. */
function spell(bytes: Buffer | null): [string | null, Encoding] {
  if (bytes === null) return [null, undefined];
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  return text === undefined || BINARY.test(text) ? [bytes.toString('base64'), 'base64'] : [text, undefined];
}

export function bytesOf(text: string, encoded: Encoding): Buffer;
export function bytesOf(text: string | null, encoded: Encoding): Buffer | null;
export function bytesOf(text: string | null, encoded: Encoding): Buffer | null {
  return text === null ? null : Buffer.from(text, encoded);
}

let lastTime = { ms: Number.NaN, text: '' };

/** A block's letters share their time, and spelling or parsing it is slow. */
function isoTime(ms: number): string {
  if (lastTime.ms !== ms) lastTime = { ms, text: new Date(ms).toISOString() };
  return lastTime.text;
}

function timeOf(text: string): number {
  if (lastTime.text !== text) lastTime = { ms: Date.parse(text), text };
  return lastTime.ms;
}

/** Lets a letter use its neighbour's copy of what they have in common, which is most of its size. */
export function shareWith(neighbour: LetterJson | undefined, letter: LetterJson): void {
  if (neighbour?.block !== letter.block) return;
  letter.block = neighbour.block;
  if (letter.error.message === neighbour.error.message) letter.error.message = neighbour.error.message;
  if (letter.error.name === neighbour.error.name && letter.error.name) letter.error.name = neighbour.error.name;
  if (letter.time === neighbour.time) letter.time = neighbour.time;
  if (letter.group === neighbour.group) letter.group = neighbour.group;
  if (letter.topic === neighbour.topic) letter.topic = neighbour.topic;
  if (letter.table === neighbour.table && letter.table) letter.table = neighbour.table;
  if (letter.view === neighbour.view && letter.view) letter.view = neighbour.view;
  const { path } = neighbour;
  if (letter.path.length === path.length && letter.path.every((view, depth) => view === path[depth]))
    letter.path = path;
}

export function letterToJson(letter: Letter): LetterJson {
  const { record } = letter;
  const items = letter.items?.length === letter.itemCount ? undefined : letter.items;
  const [key, key_encoding] = spell(record.key);
  const [value, value_encoding] = spell(record.value);
  const [mended, mended_encoding] = spell(letter.mended ?? null);
  return {
    format: FORMAT,
    id: letter.id,
    stream: letter.stream,
    group: letter.group,
    stage: letter.stage,
    table: letter.table,
    shard: letter.shard,
    view: letter.path.at(-1),
    path: letter.path as string[],
    error: letter.error,
    time: isoTime(letter.time),
    block: letter.block,
    attempt: letter.attempt,
    topic: record.topic,
    partition: record.partition,
    offset: record.offset,
    timestamp: record.timestamp,
    items: items as number[] | undefined,
    item_count: items && letter.itemCount,
    batch: letter.isBatch,
    row: letter.isRow,
    key,
    key_encoding,
    headers: record.headers.map((header) => {
      const [name, key_encoding] = spell(header.key);
      const [value, value_encoding] = spell(header.value);
      return { key: name ?? '', key_encoding, value, value_encoding };
    }),
    value,
    value_encoding,
    mended: mended ?? undefined,
    mended_encoding,
  };
}

export function letterFromJson(json: LetterJson): Letter {
  return {
    id: json.id,
    stream: json.stream,
    group: json.group,
    stage: json.stage,
    table: json.table,
    shard: json.shard,
    path: json.path,
    items: json.items,
    itemCount: json.item_count,
    error: json.error,
    time: timeOf(json.time),
    block: json.block,
    attempt: json.attempt,
    isBatch: json.batch,
    isRow: json.row,
    mended: json.mended === undefined ? undefined : bytesOf(json.mended, json.mended_encoding),
    record: {
      topic: json.topic,
      partition: json.partition,
      offset: json.offset,
      timestamp: json.timestamp,
      key: bytesOf(json.key, json.key_encoding),
      value: bytesOf(json.value, json.value_encoding),
      headers: json.headers.map((header) => ({
        key: bytesOf(header.key, header.key_encoding),
        value: bytesOf(header.value, header.value_encoding),
      })),
    },
  };
}

/** Skipping what a later release stored could lose a row or count it twice. */
export function requireKnownFormat(format: unknown, what: string): void {
  if (format === FORMAT) return;
  const message = `${what} has the format ${String(format)}, and this release reads only ${FORMAT}.`;
  throw new Fault('setup', 'format-unknown', message, 'Run the release of viewgate that wrote it, or a later one.');
}

/** Tells apart the letters of one record in one block. */
export function causeKey(topic: string, { stage, table, shard, path }: Omit<Miss, 'error'>): string {
  return shortHash([topic, stage, table ?? '', ...(stage === 'view' ? path : []), ...(shard ? [shard] : [])]);
}

export function letterId(block: string, { partition, offset }: Position, cause: string): string {
  return `${block}-${partition}-${offset}-${cause}`;
}

export const LETTER_ID = /^[0-9a-f]{20}-\d+-\d+-[0-9a-f]{8}$/;
