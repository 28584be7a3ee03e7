import { cpus, totalmem } from 'node:os';
import { messageOf } from '@viewgate/core';
import { execute, type StackAddresses, startStack } from '@viewgate/stack';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { Bench, type BenchOptions } from './bench.ts';
import { rateOf } from './measurement.ts';
import { publishRun } from './publish/results.ts';
import { type Round, render, reportOf } from './report.ts';
import { SCENARIOS } from './scenarios/index.ts';

interface Options extends BenchOptions {
  readonly rows: number;
  readonly repeat: number;
  readonly stack?: StackAddresses;
  readonly json?: boolean;
  readonly publish?: boolean;
}

function positiveInteger(text: string): number {
  const value = Number(text.replace(/[_,]/g, ''));
  if (!Number.isSafeInteger(value) || value < 1) throw new InvalidArgumentError('Expected a whole number above zero.');
  return value;
}

const program = new Command('npm run bench --')
  .description('Measure the built command on a local stack. Exits 1 if a table is wrong or a target is missed.')
  .addArgument(new Argument('[scenario...]', 'all by default').choices(Object.keys(SCENARIOS)))
  .option('--rows <n>', 'messages in a full workload', positiveInteger, 4_000_000)
  .option('--repeat <n>', 'rounds, of which the median counts', positiveInteger, 1)
  .option('--stack <json>', 'use the running stack that `npm run stack` printed, and its filled topics', (text) =>
    JSON.parse(text),
  )
  .option('--no-peers', 'leave out the Kafka engine and the Native limit')
  .option('--node-flags <flags>', 'for the measured process, as in --node-flags="--cpu-prof"', (text) =>
    text.split(' '),
  )
  .addOption(
    new Option('--publish', 'put the results into docs/performance.md and its chart').conflicts(['peers', 'nodeFlags']),
  )
  .option('--json', 'print the report as JSON')
  .parse();
const { rows, repeat, json, publish, stack: running, ...options } = program.opts<Options>();
const runs = Object.entries(SCENARIOS)
  .filter(([name]) => program.args.length === 0 || program.args.includes(name))
  .map(([name, scenario]) => ({ name, scenario, rounds: [] as Round[] }));

// An orderly exit, so that a command being measured is killed too.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
// Local processes, so that the machine's CPU time includes the servers'.
const stack = running
  ? { ...running, stop: async () => {} }
  : await startStack({ docker: false }).catch((error) => program.error(messageOf(error)));
const progress = (step: string): void => console.error(`${process.uptime().toFixed(0).padStart(4)} s  ${step}`);
const bench = new Bench(stack, rows, progress, options);
const failures: { scenario: string; message: string }[] = [];
for (let round = 0; round < repeat; round++) {
  bench.newRound();
  for (const { name, scenario, rounds } of runs) {
    try {
      const measured = await scenario.measure(bench);
      rounds.push(measured);
      const rates = Object.entries(measured).flatMap(([label, run]) =>
        run ? `${label} ${Math.round(rateOf(run))}/s` : [],
      );
      bench.progress(`${name}: ${rates.join(', ')}`);
    } catch (error) {
      failures.push({ scenario: name, message: messageOf(error) });
      bench.progress(`${name} failed`);
    }
  }
}
const server = (await execute(stack.clickhouse, 'SELECT version()').catch(() => 'unknown')).toString().trim();
await stack.stop();

const machine = `${cpus().length} cores of ${cpus()[0]?.model} and ${Math.round(totalmem() / 2 ** 30)} GB, with Node ${process.versions.node} and ClickHouse ${server}`;
const reports = runs.flatMap(({ name, scenario, rounds }) =>
  rounds.length > 0 ? reportOf(name, scenario, rounds) : [],
);
const sections = [
  `${rows.toLocaleString('en-US')} messages on ${machine}`,
  ...reports.map(render),
  ...failures.map(({ scenario, message }) => `${scenario} FAILED. ${message}`),
];
console.log(json ? JSON.stringify({ machine, rows, reports, failures }) : `\n${sections.join('\n\n')}`);
if (publish) await publishRun({ machine, rows, reports, failures });
process.exitCode = failures.length === 0 && reports.every(({ targets }) => targets.every(({ met }) => met)) ? 0 : 1;
