/** Where the fields of a record batch's header are. The checksum covers all from `attributes` on. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  checksum: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
  records: 61,
} as const;

export const MAGIC = 2;
/** Up to here, handling a batch costs more than copying it does. */
export const SMALL_BATCH_BYTES = 2048;

/** Bits of the attributes' low byte. */
export const CODEC_MASK = 0x07;
export const LOG_APPEND_TIME = 0x08;
export const TRANSACTIONAL = 0x10;
export const CONTROL = 0x20;

export const CODEC = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 } as const;

// Buffer's own readers check their arguments, which shows when every batch holds one record.

export function int32At(bytes: Buffer, at: number): number {
  return (bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!;
}

export function int64At(bytes: Buffer, at: number): number {
  return int32At(bytes, at) * 2 ** 32 + (int32At(bytes, at + 4) >>> 0);
}

/** Of the batch that starts there, header included. */
export function sizeAt(bytes: Buffer, start: number): number {
  return AT.leaderEpoch + int32At(bytes, start + AT.length);
}
