// Usage: crash-at.ts <config> run|replay <step> <signal>. Sends itself the signal at that step, and prints each step that it passes.
import { writeSync } from 'node:fs';
import { loadConfig } from '@viewgate/core';
import { replay } from '@viewgate/delivery';
import { Connections, Gateway } from '@viewgate/gateway';
import { pino } from 'pino';

const [file = '', job, fatalStep, signal] = process.argv.slice(2);
const connections = new Connections(await loadConfig(file), pino({ level: 'silent' }));
const seen = new Map<string, number>();
connections.listen((_, { event }) => {
  seen.set(event, (seen.get(event) ?? 0) + 1);
  const step = `${event}#${seen.get(event)}`;
  writeSync(1, `${step}\n`);
  if (step === fatalStep) process.kill(process.pid, signal);
});

if (job === 'run') await new Gateway(connections).run({ stopping: new AbortController().signal, untilCaughtUp: true });
else for (const context of connections.streams) await replay(context, { filter: {} });
await connections.close();
