import { fileURLToPath } from 'node:url';
import type { StackAddresses } from '@viewgate/stack';
import { execa, type ResultPromise } from 'execa';
import { say } from './screen.ts';

export const PIPELINE = fileURLToPath(new URL('../parcels', import.meta.url));
const COMMAND = fileURLToPath(new URL('../../../dist/viewgate.js', import.meta.url));

interface ListedLetter {
  readonly stage: string;
  readonly view?: string;
  readonly partition: number;
  readonly offset: number;
  readonly error: { readonly message: string };
}

/** Shows the command, and runs it beside the pipeline's viewgate.yaml. */
export function viewgate(stack: StackAddresses, command: string, buffer = true): ResultPromise<{ cwd: string }> {
  say(`$ viewgate ${command}`, 'dim');
  const env = { KAFKA_BROKERS: stack.brokers.join(), CLICKHOUSE_URL: stack.clickhouse };
  return execa(process.execPath, [COMMAND, ...command.split(' ')], { cwd: PIPELINE, env, buffer });
}

/** Runs the gateway until the signal aborts, and tells where its console is. */
export async function serve(stack: StackAddresses, stopping: AbortSignal): Promise<void> {
  const gateway = viewgate(stack, 'run', false);
  stopping.addEventListener('abort', () => gateway.kill());
  for await (const line of gateway.iterable({ from: 'stderr' })) {
    const [entry] = jsonLines<{ event?: string; address?: string }>(line);
    if (entry?.event === 'listening') say(`The console is at ${entry.address}/ until Ctrl-C.`, 'green');
  }
}

/** Consumes all there is, and gives the seconds from joining the group to the last commit. */
export async function ingest(stack: StackAddresses): Promise<{ blocks: number; seconds: number }> {
  const { stderr } = await viewgate(stack, 'run --until-caught-up');
  const log = jsonLines<{ event?: string; time: string | number }>(stderr);
  const timesOf = (name: string): number[] =>
    log.filter(({ event }) => event === name).map(({ time }) => new Date(time).getTime());
  const closed = timesOf('block-closed');
  return { blocks: closed.length, seconds: (Math.max(...closed) - Math.min(...timesOf('joined'))) / 1000 };
}

/** Prints the open letters, and gives their number. */
export async function showLetters(stack: StackAddresses): Promise<number> {
  const letters = jsonLines<ListedLetter>((await viewgate(stack, 'dlq list --json')).stdout);
  for (const { stage, view, partition, offset, error } of letters) {
    say(`${(view ?? stage).padEnd(18)}${`${partition}@${offset}`.padEnd(10)}${error.message.replace(/\s+/g, ' ')}`);
  }
  return letters.length;
}

function jsonLines<T>(text: string): T[] {
  return text
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));
}
