import { CommanderError } from 'commander';
import { createProgram } from './program.ts';

// A reader such as `head` may go away before the output ends.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(0);
});

await createProgram()
  .parseAsync()
  .catch(async (error: unknown) => {
    // `--help` ends here, and must not wait for the rest of the program to load.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else process.exitCode = (await import('./failure.ts')).reportFailure(error);
  });
