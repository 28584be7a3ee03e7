import type { RecordBatch } from '@viewgate/core';

const SLAB_BYTES = 4 << 20;
/** What two large blocks hold. */
const MOST_IDLE_SLABS = 32;
const idleSlabs: Buffer[] = [];

export function dropIdleSlabs(): void {
  idleSlabs.length = 0;
}

/**
 * Holds a block's batches in memory that is used again. Keeping the fetched buffers themselves would promote every one to
 * the old generation, and freeing them there costs a tenth of the gateway's time in full collections.
 */
export class BatchStore {
  private readonly slabs: Buffer[] = [];
  private used = SLAB_BYTES;
  private seen = 0;

  /** The result is good until `release`. A small block, and a huge batch, are not worth a slab. */
  keep(batch: RecordBatch): RecordBatch {
    const { size } = batch;
    this.seen += size;
    if (this.seen < SLAB_BYTES || size > SLAB_BYTES / 4) return batch;
    if (this.used + size > SLAB_BYTES) {
      this.slabs.push(idleSlabs.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES));
      this.used = 0;
    }
    this.used += size;
    return batch.copyTo(this.slabs.at(-1) as Buffer, this.used - size);
  }

  release(): void {
    idleSlabs.push(...this.slabs.splice(0).slice(0, MOST_IDLE_SLABS - idleSlabs.length));
  }
}
