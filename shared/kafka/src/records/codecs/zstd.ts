import { decompress, init } from '@bokuweb/zstd-wasm';
import { joinPieces, tooLarge } from './limit.ts';

await init();

const MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const MAX_BLOCK_BYTES = 128 * 1024;
const BLOCK = { repeated: 1, compressed: 2 };
const OUTPUT_TOO_SMALL = 'code -70';

interface Frame {
  readonly end: number;
  /** Bounds on the decompressed size. */
  readonly least: number;
  readonly most: number;
}

/** The library takes one frame at a time, trusts the size that it declares, and needs one where it declares none. */
export function decompressZstd(input: Buffer, limit: number): Buffer {
  const pieces: Buffer[] = [];
  let room = limit;
  for (let at = 0; at < input.length; ) {
    if (input.readUInt32LE(at) >>> 4 === SKIPPABLE_MAGIC) {
      at += 8 + input.readUInt32LE(at + 4);
      continue;
    }
    const { end, least, most } = measureFrame(input, at);
    if (least > room) throw tooLarge(limit);
    try {
      const output = decompress(input.subarray(at, end), { defaultHeapSize: Math.min(most, room) });
      pieces.push(Buffer.from(output.buffer, output.byteOffset, output.length));
      room -= output.length;
    } catch (error) {
      throw most > room && String(error).endsWith(OUTPUT_TOO_SMALL)
        ? tooLarge(limit)
        : new RangeError('damaged zstd data');
    }
    at = end;
  }
  return joinPieces(pieces);
}

/** Reads only the headers of the frame and its blocks (RFC 8878, section 3.1.1). */
function measureFrame(input: Buffer, start: number): Frame {
  if (input.readUInt32LE(start) !== MAGIC) throw new RangeError('not a zstd frame');
  const descriptor = input.readUInt8(start + 4);
  const singleSegment = (descriptor >> 5) & 1;
  const sizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6]!;
  let at = start + 5 + (1 - singleSegment) + [0, 1, 2, 4][descriptor & 3]!;
  let declared = sizeBytes === 2 ? 256 : 0;
  for (let index = 0; index < sizeBytes; index++) declared += input.readUInt8(at++) * 256 ** index;

  let least = 0;
  let most = 0;
  for (let last = false; !last; ) {
    const header = input.readUIntLE(at, 3);
    const type = (header >> 1) & 3;
    const size = header >> 3;
    last = (header & 1) === 1;
    least += type === BLOCK.compressed ? 0 : size;
    most += type === BLOCK.compressed ? MAX_BLOCK_BYTES : size;
    at += 3 + (type === BLOCK.repeated ? 1 : size);
  }
  const end = at + (descriptor & 4); // the checksum's flag is also its length
  if (end > input.length || declared > most) throw new RangeError('a zstd frame is cut short');
  return sizeBytes > 0 ? { end, least: declared, most: declared } : { end, least, most };
}
