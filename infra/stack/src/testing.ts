import { randomBytes } from 'node:crypto';
import { onTestFinished, vi } from 'vitest';
import { createDatabase, type Database } from './sql.ts';
import type { StackAddresses } from './stack.ts';

export type { Database };

/** The stack that all test files share. */
export function stackAddresses(): StackAddresses {
  const json = process.env.VIEWGATE_STACK;
  if (!json) throw new Error('There is no stack: run the tests through vitest.config.ts');
  return JSON.parse(json);
}

/** Good for a database, a topic or a group. */
export function uniqueName(prefix = 'test'): string {
  return `${prefix}_${randomBytes(6).toString('hex')}`;
}

/** Dropped when the calling test ends. For one that outlives a test, use `createDatabase`. */
export async function freshDatabase(url: string = stackAddresses().clickhouse): Promise<Database> {
  const database = await createDatabase(url, uniqueName());
  onTestFinished(database.drop);
  return database;
}

/** Repeats `check` until it stops throwing, and gives its result. */
export function eventually<T>(check: () => T | Promise<T>, timeoutMs = 30_000): Promise<T> {
  return vi.waitFor(check, { timeout: timeoutMs, interval: 50 });
}
