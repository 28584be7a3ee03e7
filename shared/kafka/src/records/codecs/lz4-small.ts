/** Up to about here, decoding in JavaScript costs less than one call into the native library. */
export const SMALL_BLOCK_BYTES = 1024;
/** Each further byte of a match's length adds at most this much. */
export const MAX_RATIO = 255;
const MIN_MATCH = 4;

const scratch = Buffer.allocUnsafeSlow(SMALL_BLOCK_BYTES * MAX_RATIO);

/** One independent lz4 block: runs of literal bytes, each followed by a copy of earlier output. */
export function decompressSmallBlock(input: Buffer, start: number, end: number): Buffer {
  let at = start;
  let length = 0;
  while (at < end) {
    const token = input[at++]!;
    let literals = token >> 4;
    for (let more = literals === 15; more && at < end; more = input[at++] === 255) literals += input[at]!;
    const literalsEnd = at + literals;
    if (literalsEnd > end) break;
    while (at < literalsEnd) scratch[length++] = input[at++]!;
    if (at === end) {
      const output = Buffer.allocUnsafe(length);
      scratch.copy(output, 0, 0, length);
      return output;
    }

    let source = length - (input[at]! | (input[at + 1]! << 8));
    if (source < 0 || source === length) break;
    at += 2;
    let match = token & 15;
    for (let more = match === 15; more && at < end; more = input[at++] === 255) match += input[at]!;
    for (const matchEnd = length + match + MIN_MATCH; length < matchEnd; ) scratch[length++] = scratch[source++]!;
  }
  throw new RangeError('an lz4 block is damaged');
}
