import type { RecordView } from '@viewgate/core';
import type { Format, Item, ItemSink, MessageReader } from '../format.ts';
import type { Writer } from '../values/writer.ts';
import { JsonScanner } from './scanner.ts';

const REGISTRY_HEADER_SIZE = 5;
const OPEN_ENDED = new Set(Buffer.from('{[,:'));
const CONTINUATIONS = new Set(Buffer.from('}],:"'));

export function jsonFormat(nesting: number): Format {
  return { newReader: () => new JsonReader(nesting), loadSchema: async () => {} };
}

/** One value of a message. A message's only value is, to a column for the raw message, the whole message. */
class JsonItem implements Item {
  from = 0;
  to = 0;
  inArray = false;
  messageStart = 0;
  messageEnd = 0;
  firstValue = 0;

  constructor(private readonly scanner: JsonScanner) {}

  get start(): number {
    return this.isAlone() ? this.messageStart : this.from;
  }

  get end(): number {
    return this.isAlone() ? this.messageEnd : this.to;
  }

  read(root: Writer): string | undefined {
    const { scanner } = this;
    const after = scanner.value(this.from, root, this.inArray ? 1 : 0);
    this.to = this.inArray || after < 0 || after === this.messageEnd ? after : checkRestOfLine(scanner, after);
    return this.to < 0 ? scanner.failure : undefined;
  }

  private isAlone(): boolean {
    return this.from === this.firstValue && this.scanner.skipSpace(this.to) === this.messageEnd;
  }
}

/**
 * Finds a message's items. It holds values one after another, and each is an item unless it is an array, whose elements
 * are. After a broken value the reader goes on at the next line that is no part of that value.
 */
export class JsonReader implements MessageReader {
  /** While the sink is called: the item, or the broken stretch that stands for one. */
  readonly item: JsonItem;
  private readonly scanner: JsonScanner;

  constructor(nesting: number) {
    this.scanner = new JsonScanner(nesting);
    this.item = new JsonItem(this.scanner);
  }

  read({ bytes, valueStart, valueEnd }: RecordView, items: ItemSink): boolean {
    this.readText(bytes, afterHeader(bytes, valueStart, valueEnd), valueEnd, items);
    return true;
  }

  readPlain({ bytes, valueStart, valueEnd }: RecordView, root: Writer): boolean {
    const { scanner } = this;
    const start = afterHeader(bytes, valueStart, valueEnd);
    scanner.open(bytes, valueEnd);
    const after = scanner.peek(start) === 0x7b ? scanner.members(start, root.beginObject(), 1) : -1;
    return after === valueEnd || (after >= 0 && scanner.skipSpace(after) === valueEnd);
  }

  readText(bytes: Buffer, start: number, end: number, items: ItemSink): void {
    const { scanner, item } = this;
    scanner.open(bytes, end);
    const hasNoGap = start < end && bytes[start] === 0x7b;
    item.messageStart = hasNoGap ? start : this.skipMark(start);
    item.messageEnd = end;
    let at = hasNoGap ? start : this.skipGap(start);
    item.firstValue = at;
    if (at === end) items.rejectMessage('The message is empty.');
    while (at < end && !items.closed) {
      const firstItem = items.nextItem;
      const after = bytes[at] === 0x5b ? this.array(at, items) : this.value(at, false, items);
      if (after === end) return;
      at = after >= 0 ? this.skipGap(after) : this.recover(bytes, at, firstItem, items);
    }
  }

  private value(at: number, inArray: boolean, items: ItemSink): number {
    this.item.from = at;
    this.item.inArray = inArray;
    items.add(this.item);
    return this.item.to;
  }

  private array(start: number, items: ItemSink): number {
    const { scanner } = this;
    let at = scanner.skipSpace(start + 1);
    if (scanner.peek(at) !== 0x5d) {
      for (;;) {
        at = this.value(at, true, items);
        if (at < 0 || items.closed) return at;
        at = scanner.skipSpace(at);
        if (scanner.peek(at) !== 0x2c) break;
        at = scanner.skipSpace(at + 1);
      }
      if (scanner.peek(at) !== 0x5d) return scanner.fail(at, 'a comma or a closing bracket is missing');
    }
    return checkRestOfLine(scanner, at + 1);
  }

  /** Rejects the broken value that starts at `start`, and returns where to go on. */
  private recover(bytes: Buffer, start: number, firstItem: number, items: ItemSink): number {
    const { scanner, item } = this;
    const cause = `${scanner.failure} (at byte ${scanner.failedAt - item.messageStart + 1})`;
    item.from = start;
    item.to = endOfBroken(bytes, item);
    const next = this.skipGap(item.to);
    if (start === item.firstValue && next === item.messageEnd) {
      items.rejectMessage(`The message cannot be read as JSON: ${cause}.`);
    } else {
      items.retract(firstItem);
      items.rejectItem(`A line of the message cannot be read as JSON: ${cause}.`);
    }
    return next;
  }

  /** Files that were joined bring a byte-order mark each. */
  private skipGap(at: number): number {
    return this.scanner.skipSpace(this.skipMark(this.scanner.skipSpace(at)));
  }

  private skipMark(at: number): number {
    const { scanner } = this;
    return scanner.peek(at) === 0xef && scanner.peek(at + 1) === 0xbb && scanner.peek(at + 2) === 0xbf ? at + 3 : at;
  }
}

function afterHeader(bytes: Buffer, start: number, end: number): number {
  return end - start > REGISTRY_HEADER_SIZE && bytes[start] === 0 ? start + REGISTRY_HEADER_SIZE : start;
}

/** Only another object or array may follow a value on its line. */
function checkRestOfLine(scanner: JsonScanner, after: number): number {
  let at = after;
  while (isBlank(scanner.peek(at))) at++;
  const next = scanner.peek(at);
  const followsContainer = scanner.peek(after - 1) === 0x7d || scanner.peek(after - 1) === 0x5d;
  if (next < 0 || isLineEnd(next) || (followsContainer && (next === 0x7b || next === 0x5b || next === 0xef)))
    return after;
  return scanner.fail(at, 'there is more text after the value');
}

/**
 * A broken value ends with its line, unless that line is left open: then the lines that are indented further or carry
 * it on belong to it, so that an object inside a pretty-printed one is never taken for a row. A message that
 * opens with such an array is one value.
 */
function endOfBroken(bytes: Buffer, { from: start, firstValue, messageStart, messageEnd: end }: JsonItem): number {
  let stop = lineEnd(bytes, start, end);
  const isOpen = OPEN_ENDED.has(bytes[lastOfLine(bytes, start, stop)]!);
  if (isOpen && bytes[start] === 0x5b && start === firstValue) return end;
  let indent = 0;
  while (start - indent > messageStart && isBlank(bytes[start - indent - 1]!)) indent++;
  let isSpread = isOpen;
  let inList = false;
  for (let at = stop; at < end; ) {
    const lineStart = ++at;
    while (at < end && isBlank(bytes[at]!)) at++;
    if (at === end || isLineEnd(bytes[at]!)) continue;
    isSpread ||= at - lineStart > indent && CONTINUATIONS.has(bytes[at]!);
    const next = lineEnd(bytes, at, end);
    const last = lastOfLine(bytes, at, next);
    const isFlush = at - lineStart <= indent && !CONTINUATIONS.has(bytes[at]!);
    // With no indentation to go by, a comma after an object still shows it, and the next, to be elements.
    const isElement = isFlush && bytes[last] === 0x2c && bytes[last - 1] === 0x7d;
    if (!isSpread || (isFlush && !isElement && !inList)) break;
    inList = isElement;
    stop = at = next;
  }
  return stop;
}

function lastOfLine(bytes: Buffer, start: number, end: number): number {
  let last = end - 1;
  while (last > start && isBlank(bytes[last]!)) last--;
  return last;
}

function lineEnd(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && !isLineEnd(bytes[at]!)) at++;
  return at;
}

function isLineEnd(byte: number): boolean {
  return byte === 0x0a || byte === 0x0d;
}

function isBlank(byte: number): boolean {
  return byte === 0x20 || byte === 0x09;
}
