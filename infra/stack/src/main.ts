import { Command, Option } from 'commander';
import { CLICKHOUSE_VERSIONS, type ClickHouseVersion } from './cache.ts';
import { startStack } from './stack.ts';

const program = new Command('npm run stack --')
  .description('Start Kafka, ClickHouse and a schema registry on free ports, until SIGTERM or SIGINT')
  .option('--json', 'print the addresses as one line of JSON')
  .addOption(new Option('--clickhouse <version>').choices(CLICKHOUSE_VERSIONS).default(CLICKHOUSE_VERSIONS[0]))
  .parse();
const options = program.opts<{ json?: boolean; clickhouse: ClickHouseVersion }>();

const parent = process.ppid;
const stack = await startStack({ clickhouse: options.clickhouse }).catch((error: Error) =>
  program.error(error.message),
);

const stopped = new Promise((resolve) => {
  process.on('SIGINT', resolve).on('SIGTERM', resolve);
  // npm passes signals on, but cannot pass on kill -9.
  setInterval(() => process.env.npm_lifecycle_event && process.ppid !== parent && resolve(undefined), 250);
});
console.log(
  options.json
    ? JSON.stringify(stack)
    : `Kafka            ${stack.brokers}\nClickHouse       ${stack.clickhouse}\nSchema registry  ${stack.registry}\n\nCtrl-C stops all three and removes their data.`,
);
await stopped;
await stack.stop();
process.exit();
