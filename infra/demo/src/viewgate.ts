import { fileURLToPath } from 'node:url';
import type { StackAddresses } from '@viewgate/stack';
import { execa } from 'execa';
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
export async function viewgate(stack: StackAddresses, command: string): Promise<{ stdout: string; stderr: string }> {
  say(`$ viewgate ${command}`, 'dim');
  const env = { KAFKA_BROKERS: stack.brokers.join(), CLICKHOUSE_URL: stack.clickhouse };
  return execa(process.execPath, [COMMAND, ...command.split(' ')], { cwd: PIPELINE, env });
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
