import { gunzipSync } from 'node:zlib';
import { CODEC } from '../layout.ts';
import { tooLarge } from './limit.ts';
import { decompressLz4 } from './lz4.ts';
import { decompressSnappy } from './snappy.ts';
import { decompressZstd } from './zstd.ts';

/** Throws on damaged input, and before it has made much more than `limit` bytes. */
export function decompress(codec: number, input: Buffer, limit: number, spare?: Buffer): Buffer {
  // To V8, a buffer from native code is of another class, and meeting one throws away every optimised reader.
  return decompressBy(codec, input, limit, spare).subarray();
}

function decompressBy(codec: number, input: Buffer, limit: number, spare?: Buffer): Buffer {
  switch (codec) {
    case CODEC.lz4:
      return decompressLz4(input, limit, spare);
    case CODEC.snappy:
      return decompressSnappy(input, limit, spare);
    case CODEC.zstd:
      return decompressZstd(input, limit);
    case CODEC.gzip:
      return decompressGzip(input, limit);
    default:
      throw new RangeError(`codec ${codec} is unknown`);
  }
}

function decompressGzip(input: Buffer, limit: number): Buffer {
  // The trailer has the size. A chunk just above it spares a copy, but it is only the producer's word.
  const claimed = input.length < 4 ? 0 : input.readUInt32LE(input.length - 4);
  try {
    return gunzipSync(input, { maxOutputLength: limit, chunkSize: Math.min(claimed + 64, 2 ** 20) });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge(limit) : error;
  }
}
