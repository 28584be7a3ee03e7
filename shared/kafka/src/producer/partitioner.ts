const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

/** The partition that the Java client gives this key: murmur2, made positive. */
export function partitionForKey(key: Buffer, partitions: number): number {
  const tail = key.length % 4;
  const whole = key.length - tail;
  let hash = SEED ^ key.length;
  for (let at = 0; at < whole; at += 4) {
    const word = Math.imul(key.readInt32LE(at), MULTIPLIER);
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (tail > 0) hash = Math.imul(hash ^ key.readUIntLE(whole, tail), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return ((hash ^ (hash >>> 15)) & 0x7fff_ffff) % partitions;
}
