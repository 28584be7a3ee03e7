import type { Item, ItemSink } from '../format.ts';
import { DISCARD } from '../values/writer.ts';
import { JsonReader } from './reader.ts';

export const NOT_AN_OBJECT = 'The event is not an object.';

export interface JsonSpan {
  readonly start: number;
  readonly end: number;
  /** Why the bytes are not one JSON object, in a full sentence. */
  readonly error: string | undefined;
}

/**
 * The items of a body, numbered as a decoder numbers them. A body that is broken as a whole, or that has more than
 * `limits.bad_items` broken items, is one span with an error.
 */
export function splitJson(body: Buffer, limits: { readonly nesting: number; readonly bad_items: number }): JsonSpan[] {
  const reader = new JsonReader(limits.nesting);
  const sink = new Spans(body, reader, limits.bad_items);
  reader.readText(body, 0, body.length, sink);
  return sink.spans;
}

export function tooManyBadItems(limit: number, first: string): string {
  return `More than ${limit} items of the message are bad, so none is stored. The first: ${first}`;
}

class Spans implements ItemSink {
  spans: JsonSpan[] = [];
  closed = false;
  private bad = 0;

  constructor(
    private readonly body: Buffer,
    private readonly reader: JsonReader,
    private readonly mostBad: number,
  ) {}

  get nextItem(): number {
    return this.spans.length;
  }

  add(item: Item): string | undefined {
    const malformed = item.read(DISCARD);
    if (malformed === undefined) this.push(this.body[this.reader.item.from] === 0x7b ? undefined : NOT_AN_OBJECT);
    return malformed;
  }

  rejectItem(message: string): void {
    this.push(message);
  }

  retract(firstItem: number): void {
    while (this.spans.length > firstItem) if (this.spans.pop()!.error !== undefined) this.bad--;
  }

  rejectMessage(error: string): void {
    this.spans = [{ start: 0, end: this.body.length, error }];
    this.closed = true;
  }

  private push(error: string | undefined): void {
    this.spans.push({ start: this.reader.item.from, end: this.reader.item.to, error });
    if (error === undefined || ++this.bad <= this.mostBad) return;
    this.rejectMessage(tooManyBadItems(this.mostBad, this.spans.find((span) => span.error !== undefined)!.error!));
  }
}
