export const LOOP_COPY_LIMIT = 96;

const KEPT_VIEWS = 4;
const viewed: Buffer[] = Array.from({ length: KEPT_VIEWS }, () => Buffer.alloc(0));
const views: DataView[] = viewed.map(newView);

function newView(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** For reading four bytes at a time. Values come from a batch and a few scratch buffers in turn, so some views are kept. */
export function viewOf(bytes: Buffer): DataView {
  return bytes === viewed[0] ? views[0]! : olderView(bytes);
}

/** One that is found stays where it is, since moving them about for every value costs more than looking does. */
function olderView(bytes: Buffer): DataView {
  for (let at = 1; at < KEPT_VIEWS; at++) if (viewed[at] === bytes) return views[at]!;
  for (let at = KEPT_VIEWS - 1; at > 0; at--) {
    viewed[at] = viewed[at - 1]!;
    views[at] = views[at - 1]!;
  }
  viewed[0] = bytes;
  views[0] = newView(bytes);
  return views[0]!;
}

/** Four bytes, little-endian, with zeros for those from `end` on. */
export function wordAt(view: DataView, at: number, end: number): number {
  return at + 4 <= end ? view.getInt32(at, true) : lastBytes(view, at, end);
}

function lastBytes(view: DataView, start: number, end: number): number {
  let word = 0;
  for (let at = end - 1; at >= start; at--) word = (word << 8) | view.getUint8(at);
  return word;
}

/**
 * For up to `LOOP_COPY_LIMIT` bytes, a loop beats a call into the runtime. V8 checks the views again on each turn of a loop,
 * so this takes few turns, and the ends overlap in place of a remainder.
 */
export function copyShort(source: DataView, start: number, size: number, target: DataView, at: number): void {
  if (size < 4) {
    for (let i = 0; i < size; i++) target.setUint8(at + i, source.getUint8(start + i));
    return;
  }
  const last = size - 4;
  target.setInt32(at, source.getInt32(start, true), true);
  target.setInt32(at + last, source.getInt32(start + last, true), true);
  for (let i = 4; i < last; i += 8) {
    target.setInt32(at + i, source.getInt32(start + i, true), true);
    const next = Math.min(i + 4, last);
    target.setInt32(at + next, source.getInt32(start + next, true), true);
  }
}

/** Bytes that grow at their end. */
export class ByteBuffer {
  bytes: Buffer;
  view: DataView;
  length = 0;

  constructor(capacity = 64) {
    this.bytes = Buffer.allocUnsafe(capacity);
    this.view = newView(this.bytes);
  }

  /** Adds `size` bytes for the caller to fill, and returns where they start. `bytes` and `view` may be replaced. */
  extend(size: number): number {
    const start = this.length;
    this.length = start + size;
    if (this.length > this.bytes.length) this.grow(start);
    return start;
  }

  /** Makes room for `size` more bytes, and gives the view that has it. */
  reserve(size: number): DataView {
    this.length = this.extend(size);
    return this.view;
  }

  byte(value: number): void {
    const at = this.extend(1);
    this.bytes[at] = value;
  }

  repeat(byte: number, count: number): void {
    const at = this.extend(count);
    const { bytes } = this;
    if (count > LOOP_COPY_LIMIT) bytes.fill(byte, at, at + count);
    else for (let i = 0; i < count; i++) bytes[at + i] = byte;
  }

  uint32(value: number): void {
    const at = this.extend(4);
    this.view.setUint32(at, value, true);
  }

  /** A safe integer, in two's complement. */
  int64(value: number): void {
    const at = this.extend(8);
    this.view.setInt32(at, value | 0, true);
    this.view.setInt32(at + 4, Math.floor(value / 0x1_0000_0000), true);
  }

  float64(value: number): void {
    const at = this.extend(8);
    this.view.setFloat64(at, value, true);
  }

  varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.byte(rest | 0x80);
    this.byte(rest);
  }

  copy(bytes: Buffer, start: number, end: number): void {
    this.copyViewed(bytes, viewOf(bytes), start, end);
  }

  copyFrom(source: ByteBuffer, start: number, end: number): void {
    this.copyViewed(source.bytes, source.view, start, end);
  }

  /** Quicker than `utf8` for a few characters. */
  ascii(text: string): void {
    const at = this.extend(text.length);
    for (let i = 0; i < text.length; i++) this.bytes[at + i] = text.charCodeAt(i);
  }

  utf8(text: string): void {
    const at = this.extend(Buffer.byteLength(text));
    this.bytes.write(text, at);
  }

  /** ClickHouse's String: the length, then the bytes. */
  string(text: string): void {
    this.varint(Buffer.byteLength(text));
    this.utf8(text);
  }

  private copyViewed(bytes: Buffer, source: DataView, start: number, end: number): void {
    const size = end - start;
    const at = this.extend(size);
    if (size > LOOP_COPY_LIMIT) this.bytes.set(new Uint8Array(bytes.buffer, bytes.byteOffset + start, size), at);
    else copyShort(source, start, size, this.view, at);
  }

  private grow(used: number): void {
    const larger = Buffer.allocUnsafe(Math.max(this.length, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, used);
    this.bytes = larger;
    this.view = newView(larger);
  }
}
