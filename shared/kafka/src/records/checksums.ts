import { crc32c } from '@node-rs/crc32';
import { AT, int32At, MAGIC, SMALL_BATCH_BYTES, sizeAt } from './layout.ts';

const scratch = Buffer.allocUnsafeSlow(64 << 10);
const scratchView = new DataView(scratch.buffer);

/** Checks a response's batches in order. A call to the library costs more than a small batch does, so those share one. */
export class Checksums {
  private stretchEnd = 0;
  private isStretchIntact = false;

  constructor(private readonly bytes: Buffer) {}

  isIntact(start: number, size: number): boolean {
    const { bytes } = this;
    if (bytes[start + AT.magic] !== MAGIC || size < AT.records) return false;
    if (start >= this.stretchEnd) {
      this.stretchEnd = endOfSmallBatches(bytes, start);
      this.isStretchIntact = this.stretchEnd > start + size && areIntact(bytes, start, this.stretchEnd);
    }
    if (this.isStretchIntact) return true;
    return crc32c(bytes.subarray(start + AT.attributes, start + size)) === int32At(bytes, start + AT.checksum) >>> 0;
  }
}

function endOfSmallBatches(bytes: Buffer, start: number): number {
  const limit = Math.min(bytes.length, start + scratch.length);
  let end = start;
  while (end + AT.records <= limit) {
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
