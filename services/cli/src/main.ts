import { Fault, UsageError } from '@viewgate/core';
import { CommanderError } from 'commander';
import { printable } from './output.ts';
import { createProgram } from './program.ts';

function exitStatusOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (!(error instanceof UsageError || error instanceof Fault)) throw error;
  const fix = error instanceof Fault && error.fix ? `\n${error.fix}` : '';
  process.stderr.write(`${printable(error.message + fix)}\n`);
  return error instanceof UsageError ? 2 : 1;
}

// A reader such as `head` may go away before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(0);
});

await createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    process.exitCode = exitStatusOf(error);
  });
