import { crc32c } from '@node-rs/crc32';
import { AT, int32At, MAGIC, SMALL_BATCH_BYTES, sizeAt } from './layout.ts';

const scratch = Buffer.allocUnsafeSlow(64 << 10);
const scratchView = new DataView(scratch.buffer);

/**
 * Checks the batch at `start`, and gives where the intact bytes end: at `start` if it is damaged. A call to the library
 * costs more than a small batch does, so the small ones after it share the call.
 */
export function endOfIntact(bytes: Buffer, start: number): number {
  const end = start + sizeAt(bytes, start);
  if (bytes[start + AT.magic] !== MAGIC || end < start + AT.records) return start;
  const stretchEnd = endOfSmallBatches(bytes, start);
  if (stretchEnd > end && areIntact(bytes, start, stretchEnd)) return stretchEnd;
  return crc32c(bytes.subarray(start + AT.attributes, end)) === int32At(bytes, start + AT.checksum) >>> 0 ? end : start;
}

function endOfSmallBatches(bytes: Buffer, start: number): number {
  const limit = Math.min(bytes.length, start + scratch.length);
  let end = start;
  while (end + AT.records <= limit && bytes[end + AT.magic] === MAGIC) {
    const size = sizeAt(bytes, end);
    if (size < AT.records || size > SMALL_BATCH_BYTES || end + size > limit) break;
    end += size;
  }
  return end;
}

/**
 * After a sound batch, the CRC's register holds its checksum, inverted. Those four bytes bring the register to zero, zeros
 * keep it there, and inverting the next four starts it anew. So the whole has the last batch's checksum, and a fault in
 * any batch carries through to it.
 */
function areIntact(bytes: Buffer, start: number, end: number): boolean {
  bytes.copy(scratch, 0, start, end);
  let checksum = int32At(bytes, start + AT.checksum);
  for (let batch = start + sizeAt(bytes, start); batch < end; batch += sizeAt(bytes, batch)) {
    const at = batch - start;
    scratchView.setInt32(at, ~checksum, true);
    for (let zero = 4; zero < AT.attributes; zero++) scratch[at + zero] = 0;
    scratchView.setInt32(at + AT.attributes, ~scratchView.getInt32(at + AT.attributes));
    checksum = int32At(bytes, batch + AT.checksum);
  }
  return crc32c(scratch.subarray(AT.attributes, end - start)) === checksum >>> 0;
}
