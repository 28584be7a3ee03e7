import { DISCARD, JsonReader, type JsonSpan, NOT_AN_OBJECT, splitJson } from '@viewgate/columns';
import type { StreamConfig } from '@viewgate/core';
import { Refusal } from './refusal.ts';

const [OPEN_BRACE, OPEN_BRACKET] = [0x7b, 0x5b];
const UTF16_MARKS = [0xfffe, 0xfeff];

export function splitEvents(body: Buffer, limits: StreamConfig['limits'], most: number): JsonSpan[] {
  const tooMany = (): Refusal => new Refusal('too-large', `The body has more than ingest.events, ${most} events.`);
  if (body.length >= 2 && UTF16_MARKS.includes(body.readUInt16BE(0))) {
    throw new Refusal('bad-body', 'The body is UTF-16. Send UTF-8, or name the charset in Content-Type.');
  }
  // A list of millions of tiny events would take many times the memory of its body.
  if (hasMoreBraces(body, most) && hasMoreItems(body, limits, most)) throw tooMany();
  const spans = splitJson(body, limits);
  if (spans.length > most) throw tooMany();
  return spans;
}

export function isJson({ error }: JsonSpan): boolean {
  return error === undefined || error === NOT_AN_OBJECT;
}

/** The event's own bytes. Two kinds would mean something else as a whole message, and are kept bad. */
export function valueOfBadEvent(body: Buffer, { start, end, error }: JsonSpan): Buffer {
  const bytes = body.subarray(start, end);
  const isNestedArray = error === NOT_AN_OBJECT && bytes[0] === OPEN_BRACKET;
  if (isNestedArray) return Buffer.concat([Buffer.from('['), bytes, Buffer.from(']')]);
  const looksLikeRegistryHeader = bytes[0] === 0;
  return looksLikeRegistryHeader ? Buffer.concat([Buffer.from(' '), bytes]) : bytes;
}

function hasMoreBraces(body: Buffer, most: number): boolean {
  if (body.length <= 2 * most) return false;
  let braces = 0;
  for (let at = body.indexOf(OPEN_BRACE); at >= 0 && braces <= most; at = body.indexOf(OPEN_BRACE, at + 1)) braces++;
  return braces > most;
}

/** Counts the items that are taken back too, since they are listed first. */
function hasMoreItems(body: Buffer, { nesting }: StreamConfig['limits'], most: number): boolean {
  let items = 0;
  const count = (): void => void items++;
  new JsonReader(nesting).readText(body, 0, body.length, {
    nextItem: 0,
    get closed(): boolean {
      return items > most;
    },
    add: (item) => {
      const malformed = item.read(DISCARD);
      if (malformed === undefined) count();
      return malformed;
    },
    rejectItem: count,
    rejectMessage: count,
    retract: () => {},
  });
  return items > most;
}
