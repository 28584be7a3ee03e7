import { deepEqual, equal } from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { messageOf } from '@viewgate/core';
import { createDatabase, type StackAddresses, startStack } from '@viewgate/stack';
import { Command } from 'commander';
import { showCounts } from './counts.ts';
import { POISON_SCANS, produceScans, trickleScans, UNDECODABLE } from './scans.ts';
import { figure, heading, say } from './screen.ts';
import { ingest, PIPELINE, serve, showLetters, viewgate } from './viewgate.ts';

const NONE_MISSING = { source: 0, 'roll-up': 0, reshaping: 0, 'latest version': 0, routing: 0 };

async function demonstrate(stack: StackAddresses, events: number): Promise<void> {
  heading(`2. Create the pipeline in ${relative('.', PIPELINE)}: one table and five views`);
  const database = await createDatabase(stack.clickhouse, 'parcels');
  const runFile = async (file: string): Promise<string> => database.sql(await readFile(join(PIPELINE, file), 'utf8'));
  for (const file of (await readdir(PIPELINE)).filter((name) => /^\d/.test(name)).sort()) await runFile(file);

  heading(`3. Stream ${figure(events)} parcel scans`);
  say(`${POISON_SCANS} of them make a view throw, and ${UNDECODABLE.length} more messages are broken.`);
  await produceScans(stack.brokers, events);
  await viewgate(stack, 'prepare --yes');
  const { blocks, seconds } = await ingest(stack);
  say(`${figure(events / seconds)} rows a second: ${seconds.toFixed(1)} s, in ${blocks} blocks`, 'green');

  heading('4. Only the view that threw lacks rows, and only the rows that it threw on');
  deepEqual(await showCounts(database, events), { ...NONE_MISSING, reshaping: POISON_SCANS });

  heading('5. Each of them is a letter, as is each broken message');
  equal(await showLetters(stack), POISON_SCANS + UNDECODABLE.length);

  heading('6. Mend the view with mend.sql, and replay its letters into that view alone');
  await runFile('mend.sql');
  await viewgate(stack, 'dlq replay --view parcels.loads_mv');
  deepEqual(await showCounts(database, events), NONE_MISSING);

  heading('7. The broken messages stay as letters, until someone mends or discards them');
  equal(await showLetters(stack), UNDECODABLE.length);
  heading(`All counts are equal: each of the ${figure(events)} scans is counted once by every pattern.`);
}

async function keepRunning(stack: StackAddresses, events: number): Promise<void> {
  heading('8. Scans keep coming. Watch them, and mend, replay or discard the letters');
  const stopper = new AbortController();
  const stop = (): void => stopper.abort();
  process.on('SIGINT', stop).on('SIGTERM', stop);
  const work = [serve(stack, stopper.signal), trickleScans(stack.brokers, events, stopper.signal)];
  await Promise.all(work).catch((error: unknown) => {
    // Ctrl-C reaches the servers too.
    if (stopper.signal.aborted) return;
    stop();
    throw error;
  });
}

const program = new Command('npm run demo --')
  .option('--events <n>', 'how many scans to stream', '1000000')
  .option('--keep', 'then leave the gateway and its console running, with live traffic')
  .parse();
const events = Number(program.opts().events);
if (!Number.isSafeInteger(events) || events < 100) program.error('--events takes a whole number, of at least 100');

try {
  heading('1. Start Kafka and ClickHouse');
  const stack = await startStack();
  say(`Kafka at ${stack.brokers}, ClickHouse at ${stack.clickhouse}`);
  await demonstrate(stack, events)
    .then(() => program.opts().keep && keepRunning(stack, events))
    .finally(stack.stop);
} catch (error) {
  program.error(`\nThe demo failed. ${messageOf(error)}`);
}
