import { hash, randomBytes } from 'node:crypto';

/** Stored in intents and in letter ids, so the function must never change. */
export function shortHash(parts: readonly (string | number)[], length = 8): string {
  return hash('sha256', JSON.stringify(parts), 'hex').slice(0, length);
}

/** Random, so that reading the same offsets again on purpose is new work and not a repeat. */
export function newBlockId(): string {
  return randomBytes(10).toString('hex');
}
