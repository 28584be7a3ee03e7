import { Fault, printable, UsageError } from '@viewgate/core';

/** Gives the exit status. Anything but a fault or wrong usage is a bug, and is thrown on for its stack. */
export function reportFailure(error: unknown): number {
  if (!(error instanceof UsageError || error instanceof Fault)) throw error;
  const fix = error instanceof Fault && error.fix ? `\n${error.fix}` : '';
  process.stderr.write(`${printable(error.message + fix)}\n`);
  return error instanceof UsageError ? 2 : 1;
}
