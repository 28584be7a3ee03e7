// Loaded into each command that is measured: only a process itself knows its exact CPU time and peak memory.
import { writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

const report = () => writeSync(3, `${JSON.stringify(process.resourceUsage())}\n`);
if (isMainThread) process.on('exit', report).on('SIGUSR2', report);
