import { ByteBuffer } from '../storage/bytes.ts';
import { type Elements, type Members, Writer } from './writer.ts';

const ESCAPES: readonly string[] = Array.from({ length: 0x5d }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);

/** Spells an array or an object as compact JSON. Numbers keep the digits that they were written with. */
export class JsonText extends Writer implements Elements, Members {
  private readonly out: ByteBuffer = new ByteBuffer();
  private depth = 0;

  constructor(private readonly receiver: Writer) {
    super();
  }

  /** Forgets a value that a reader left unfinished. */
  reset(): this {
    this.out.length = 0;
    this.depth = 0;
    return this;
  }

  null(): void {
    this.out.ascii('null');
  }

  bool(value: boolean): void {
    this.out.ascii(value ? 'true' : 'false');
  }

  numberText(bytes: Buffer, start: number, end: number): void {
    this.out.copy(bytes, start, end);
  }

  text(bytes: Buffer, start: number, end: number): void {
    const { out } = this;
    out.byte(0x22);
    let from = start;
    for (let at = start; at < end; at++) {
      const byte = bytes[at]!;
      if (byte >= 0x20 && byte !== 0x22 && byte !== 0x5c) continue;
      out.copy(bytes, from, at);
      out.ascii(ESCAPES[byte]!);
      from = at + 1;
    }
    out.copy(bytes, from, end);
    out.byte(0x22);
  }

  override bytes(bytes: Buffer, start: number, end: number): void {
    this.out.utf8(`"${bytes.toString('base64', start, end)}"`);
  }

  beginArray(): Elements {
    return this.open(0x5b);
  }

  beginObject(): Members {
    return this.open(0x7b);
  }

  element(): Writer {
    const last = this.out.bytes[this.out.length - 1];
    if (last !== 0x5b && last !== 0x7b) this.out.byte(0x2c);
    return this;
  }

  member(bytes: Buffer, start: number, end: number): Writer {
    this.element().text(bytes, start, end);
    this.out.byte(0x3a);
    return this;
  }

  endArray(): void {
    this.close(0x5d);
  }

  endObject(): void {
    this.close(0x7d);
  }

  private open(bracket: number): this {
    this.depth++;
    this.out.byte(bracket);
    return this;
  }

  private close(bracket: number): void {
    this.out.byte(bracket);
    if (--this.depth === 0) this.receiver.text(this.out.bytes, 0, this.out.length);
  }
}
