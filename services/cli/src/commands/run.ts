import { isMainThread } from 'node:worker_threads';
import type { RunOptions } from './run/service.ts';

/** A worker thread runs the same command from the same entry file, and loads only what consuming needs. */
export async function main(options: RunOptions): Promise<boolean> {
  return isMainThread ? (await import('./run/service.ts')).serve(options) : (await import('./run/worker.ts')).work();
}
