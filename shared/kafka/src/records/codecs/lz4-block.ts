/// <reference path="./wasm-lz4.d.ts" />
import load from '@foxglove/wasm-lz4/dist/wasm-lz4.js';

// The package's own function allocates every output, and collecting those costs as much as unpacking does. This goes
// to its module instead, so the version is pinned.

export const BLOCK_BYTES = 64 * 1024;
/** Independent blocks of 64 KiB with no checksums, as the Java client and librdkafka write. */
export const FRAME_HEADER: Buffer = Buffer.from([0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82]);
export const END_MARK: Buffer = Buffer.alloc(4);

// All of this fits the module's first memory. Growing it would detach a buffer, after which V8 checks every access to any.
const lz4 = await load();
const heap = Buffer.from(lz4.HEAPU8.buffer);
const context = lz4._createDecompressionContext();
const frame = lz4._malloc(FRAME_HEADER.length + 4 + BLOCK_BYTES + END_MARK.length);
const output = lz4._malloc(BLOCK_BYTES);
const block = frame + FRAME_HEADER.copy(heap, frame);

/** Gives the module a frame of this one block. */
function unpack(input: Buffer, start: number, end: number): number {
  const frameEnd = heap.writeUInt32LE(0, block + input.copy(heap, block, start, end));
  return lz4._decompressFrame(context, output, BLOCK_BYTES, frame, frameEnd - frame);
}

// A failure leaves the context in mid-frame, and the module cannot reset one. So it is copied, once an empty frame has
// made it allocate.
unpack(END_MARK, 0, 0);
const restingContext = Buffer.from(heap.subarray(context, frame));

/**
 * An independent block, from its length on. The result is good until the next call. Undefined if the block is damaged, or
 * holds more than `BLOCK_BYTES`. This is the reference decoder, which librdkafka uses too: to it, a copy from no distance
 * back is zeros and not damage.
 */
export function decompressUsualBlock(input: Buffer, start: number, end: number): Buffer | undefined {
  if (end - start - 4 > BLOCK_BYTES) return undefined;
  const size = unpack(input, start, end);
  if (size >= 0) return heap.subarray(output, output + size);
  restingContext.copy(heap, context);
  return undefined;
}
