import type { TopicPartition } from '@viewgate/core';

/** A request that kafkajs lacks, or is too slow at. */
export interface Request<T> {
  readonly name: string;
  readonly apiKey: number;
  readonly apiVersion: number;
  readonly body: Buffer;
  decode(response: Reader): T;
}

const TWO_TO_32 = 2 ** 32;

export function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * TWO_TO_32 + bytes.readUInt32BE(at + 4);
}

export function writeInt64(bytes: Buffer, value: number, at: number): number {
  bytes.writeInt32BE(Math.floor(value / TWO_TO_32), at);
  return bytes.writeUInt32BE(value >>> 0, at + 4);
}

/** The protocol nests partitions in topics. Keeps the order in which each topic first appears. */
export function byTopic<T extends TopicPartition>(items: Iterable<T>): [topic: string, items: T[]][] {
  const topics = new Map<string, T[]>();
  for (const item of items) {
    const known = topics.get(item.topic);
    if (known) known.push(item);
    else topics.set(item.topic, [item]);
  }
  return [...topics];
}

export class Writer {
  #bytes: Buffer = Buffer.allocUnsafe(256);
  #length = 0;

  int8(value: number): this {
    this.#length = this.#room(1).writeInt8(value, this.#length);
    return this;
  }

  int16(value: number): this {
    this.#length = this.#room(2).writeInt16BE(value, this.#length);
    return this;
  }

  int32(value: number): this {
    this.#length = this.#room(4).writeInt32BE(value, this.#length);
    return this;
  }

  int64(value: number): this {
    this.#length = writeInt64(this.#room(8), value, this.#length);
    return this;
  }

  unsignedVarint(value: number): this {
    return value < 0x80 ? this.int8(value) : this.int8((value & 0x7f) - 0x80).unsignedVarint(value >>> 7);
  }

  raw(value: Buffer): this {
    this.#length += value.copy(this.#room(value.length), this.#length);
    return this;
  }

  bytes(value: Buffer): this {
    return this.int32(value.length).raw(value);
  }

  string(value: string | null): this {
    return value === null ? this.int16(-1) : this.int16(Buffer.byteLength(value)).raw(Buffer.from(value));
  }

  compactString(value: string): this {
    return this.unsignedVarint(Buffer.byteLength(value) + 1).raw(Buffer.from(value));
  }

  array<T>(items: readonly T[], write: (item: T) => void): this {
    this.int32(items.length);
    for (const item of items) write(item);
    return this;
  }

  finish(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }

  #room(more: number): Buffer {
    if (this.#length + more > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#length + more, this.#bytes.length * 2));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    return this.#bytes;
  }
}

/** Throws a RangeError where the response ends too soon. */
export class Reader {
  #at = 0;

  constructor(private readonly source: Buffer) {}

  skip(length: number): this {
    if (length < 0 || this.#at + length > this.source.length) throw new RangeError('the response is malformed');
    this.#at += length;
    return this;
  }

  int16(): number {
    return this.source.readInt16BE(this.skip(2).#at - 2);
  }

  int32(): number {
    return this.source.readInt32BE(this.skip(4).#at - 4);
  }

  int64(): number {
    return readInt64(this.source, this.skip(8).#at - 8);
  }

  bigInt64(): bigint {
    return this.source.readBigInt64BE(this.skip(8).#at - 8);
  }

  unsignedVarint(): number {
    const byte = this.source.readUInt8(this.#at++);
    return byte < 0x80 ? byte : (byte & 0x7f) + 0x80 * this.unsignedVarint();
  }

  raw(length: number): Buffer {
    return this.source.subarray(this.#at, this.skip(length).#at);
  }

  // Null reads as empty in all that follow.

  bytes(): Buffer {
    return this.raw(Math.max(this.int32(), 0));
  }

  string(): string {
    return this.raw(Math.max(this.int16(), 0)).toString();
  }

  compactString(): string {
    return this.raw(Math.max(this.unsignedVarint() - 1, 0)).toString();
  }

  array<T>(read: () => T): T[] {
    return this.#repeat(this.int32(), read);
  }

  compactArray<T>(read: () => T): T[] {
    return this.#repeat(this.unsignedVarint() - 1, read);
  }

  skipTaggedFields(): this {
    this.#repeat(this.unsignedVarint(), () => {
      this.unsignedVarint();
      this.skip(this.unsignedVarint());
    });
    return this;
  }

  #repeat<T>(count: number, read: () => T): T[] {
    const items: T[] = [];
    while (items.length < count) items.push(read());
    return items;
  }
}
