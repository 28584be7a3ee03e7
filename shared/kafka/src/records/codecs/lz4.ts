import { compress, compressSync, uncompressSync } from 'lz4-napi';
import { joinPieces, tooLarge } from './limit.ts';
import { BLOCK_BYTES, decompressUsualBlock, END_MARK, FRAME_HEADER } from './lz4-block.ts';

// The native library's own frame functions are several times slower than its block functions, and take no limit.

const MAGIC = 0x184d2204;
const FLAG = { independent: 0x20, blockChecksum: 0x10, contentSize: 0x08, contentChecksum: 0x04, dictionary: 0x01 };
const STORED = 0x8000_0000;
/** Each further byte of a match's length adds at most this much. */
const MAX_RATIO = 255;
/**
 * It comes from the native library so that one of its buffers stays alive: with the last one V8 forgets their class, and
 * throws away all code that was optimised for it.
 */
const HEADER = uncompressSync(compressSync(FRAME_HEADER));

/** The batch's checksum covers the frame, so the frame's own are skipped. */
export function decompressLz4(input: Buffer, limit: number, spare?: Buffer): Buffer {
  const pieces: Buffer[] = [];
  let total = 0;
  for (let at = 0; at < input.length; ) {
    const flags = input.readUInt8(at + 4);
    if (input.readUInt32LE(at) !== MAGIC || flags >> 6 !== 1 || flags & FLAG.dictionary) {
      throw new RangeError('not an lz4 frame');
    }
    const maxBlockBytes = 1 << (8 + 2 * ((input.readUInt8(at + 5) >> 4) & 7));
    at += 7 + (flags & FLAG.contentSize ? 8 : 0);
    let history: Buffer | undefined;
    for (let header = input.readUInt32LE(at); header !== 0; header = input.readUInt32LE(at)) {
      const end = at + 4 + (header & ~STORED);
      if (end > input.length) throw new RangeError('an lz4 block is cut short');
      const plain =
        header >= STORED
          ? input.subarray(at + 4, end)
          : ((history ? undefined : decompressUsualBlock(input, at, end)) ??
            decompressBlock(input.subarray(at, end), maxBlockBytes, history));
      if (total + plain.length > limit) throw tooLarge(limit);
      const piece = keep(plain, spare, total);
      total += piece.length;
      pieces.push(piece);
      if (!(flags & FLAG.independent))
        history = (history ? Buffer.concat([history, piece]) : piece).subarray(-BLOCK_BYTES);
      at = end + (flags & FLAG.blockChecksum ? 4 : 0);
    }
    at += 4 + (flags & FLAG.contentChecksum ? 4 : 0);
  }
  return spare && total <= spare.length ? spare.subarray(0, total) : joinPieces(pieces);
}

/** A copy, which is at its place in `spare` if it fits. */
function keep(plain: Buffer, spare: Buffer | undefined, at: number): Buffer {
  if (!spare || at + plain.length > spare.length) return Buffer.from(plain);
  spare.set(plain, at);
  return spare.subarray(at, at + plain.length);
}

/**
 * For a block that is linked, large or damaged. The library wants room for the output in the four bytes where a frame has
 * the block's length.
 */
function decompressBlock(prefixed: Buffer, maxBlockBytes: number, history: Buffer | undefined): Buffer {
  const header = prefixed.readUInt32LE(0);
  prefixed.writeUInt32LE(Math.min(maxBlockBytes, header * MAX_RATIO));
  try {
    return uncompressSync(prefixed, history);
  } finally {
    prefixed.writeUInt32LE(header);
  }
}

/** The pieces of one frame. */
export function compressLz4(input: Buffer): Buffer[] {
  return frameOf(blocksOf(input).map((plain) => framed(plain, compressSync(plain))));
}

/** The same, on Node's thread pool. `input` must not change meanwhile. */
export async function compressLz4Aside(input: Buffer): Promise<Buffer[]> {
  return frameOf(await Promise.all(blocksOf(input).map(async (plain) => framed(plain, await compress(plain)))));
}

function blocksOf(input: Buffer): Buffer[] {
  return Array.from({ length: Math.ceil(input.length / BLOCK_BYTES) }, (_, block) =>
    input.subarray(block * BLOCK_BYTES, (block + 1) * BLOCK_BYTES),
  );
}

/** The library puts the plain size where a frame has the block's. */
function framed(plain: Buffer, block: Buffer): Buffer[] {
  const isSmaller = block.length - 4 < plain.length;
  block.writeUInt32LE(isSmaller ? block.length - 4 : STORED + plain.length);
  return isSmaller ? [block] : [block.subarray(0, 4), plain];
}

function frameOf(blocks: readonly Buffer[][]): Buffer[] {
  return [HEADER, ...blocks.flat(), END_MARK];
}
