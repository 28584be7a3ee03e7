import { messageOf, type RecordBatch, type RecordCursor, type UnreadableBatch } from '@viewgate/core';
import { decompress } from './codecs/decompress.ts';
import { Cursor } from './cursor.ts';
import { AT, CODEC, CODEC_MASK, int32At, int64At, LOG_APPEND_TIME } from './layout.ts';

/** A batch whose checksum is right, as a range of the response that brought it. */
export class StoredBatch implements RecordBatch {
  constructor(
    readonly topic: string,
    readonly partition: number,
    readonly firstOffset: number,
    readonly nextOffset: number,
    private bytes: Buffer,
    private start: number,
    readonly size: number,
    private readonly maxDecompressedBytes: number,
  ) {}

  get stored(): Buffer {
    return this.bytes.subarray(this.start, this.start + this.size);
  }

  get codec(): number {
    return this.bytes[this.start + AT.attributes + 1]! & CODEC_MASK;
  }

  /** The memory that this batch keeps alive. */
  get allocation(): ArrayBufferLike {
    return this.bytes.buffer;
  }

  moveTo(target: Buffer, at: number): void {
    this.bytes.copy(target, at, this.start, this.start + this.size);
    this.bytes = target;
    this.start = at;
  }

  copyTo(target: Buffer, at: number): StoredBatch {
    const { topic, partition, firstOffset, nextOffset, bytes, start, size, maxDecompressedBytes } = this;
    bytes.copy(target, at, start, start + size);
    return new StoredBatch(topic, partition, firstOffset, nextOffset, target, at, size, maxDecompressedBytes);
  }

  open(spare?: Buffer): RecordCursor | UnreadableBatch {
    return this.openWithin(this.maxDecompressedBytes, spare);
  }

  /** With a lower limit on what it may unpack to. */
  openWithin(mostBytes: number, spare?: Buffer): Cursor | UnreadableBatch {
    const { bytes, start, codec } = this;
    const attributes = bytes[start + AT.attributes + 1]!;
    let records = bytes;
    let from = start + AT.records;
    let end = start + this.size;
    if (codec !== CODEC.none) {
      try {
        const limit = Math.min(mostBytes, this.maxDecompressedBytes);
        records = decompress(codec, bytes.subarray(from, end), limit, spare);
      } catch (error) {
        return { unreadable: `The batch cannot be decompressed: ${messageOf(error)}` };
      }
      from = 0;
      end = records.length;
    }
    const appendTime = (attributes & LOG_APPEND_TIME) !== 0;
    const timestamp = int64At(bytes, start + (appendTime ? AT.maxTimestamp : AT.baseTimestamp));
    const baseOffset = int64At(bytes, start + AT.baseOffset);
    const cursor = new Cursor(this.topic, this.partition, records, end, baseOffset, timestamp, appendTime);
    const flaw = cursor.prepare(from, int32At(bytes, start + AT.recordCount), this.firstOffset, this.nextOffset);
    return flaw === undefined ? cursor : { unreadable: `The batch is malformed: ${flaw}` };
  }
}
