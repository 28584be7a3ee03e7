import { setTimeout } from 'node:timers/promises';

/** Long enough for every timeout of the product to pass, on a slow machine too. */
export const PATIENCE_MS = 120_000;

/** Returns early, without an error, when the signal aborts. */
export async function rest(ms: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(ms, undefined, { signal }).catch(() => undefined);
}

/** Repeats `work` until it stops throwing. Gives up with its last error. */
export async function insist<T>(work: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await rest(200)) {
    try {
      return await work();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
