import { Command, Option } from 'commander';
import manifest from '../../../package.json' with { type: 'json' };
import { addControlCommands } from './commands/control/index.ts';
import { addDlqCommands } from './commands/dlq/index.ts';
import { addInitCommand } from './commands/init/index.ts';
import { addRebuildCommands } from './commands/rebuild/index.ts';
import { addCommand, jsonOption, showExamplesInGroups, streamOption } from './define.ts';

export function createProgram(): Command {
  const program = new Command('viewgate')
    .description(manifest.description)
    .version(manifest.version)
    .addOption(new Option('-c, --config <file>', 'the config file').default('viewgate.yaml').env('VIEWGATE_CONFIG'))
    .configureHelp({ showGlobalOptions: true })
    .exitOverride();

  addInitCommand(program);

  addCommand(program, 'run', 'consume the streams, and serve HTTP', () => import('./commands/run.ts'), [
    'run',
    'run --until-caught-up -c etc/viewgate.yaml',
    'run --only ingest',
  ])
    .option('--until-caught-up', 'exit 0 once the end offsets seen at start are committed, or 1 if a stream is held')
    .option('--workers <count>', "threads that consume: a number, or auto (default: the config's workers)")
    .addOption(
      new Option('--only <role>', 'only take events over HTTP, or only consume').choices(['ingest', 'consume']),
    );

  addCommand(program, 'prepare', 'show, then apply, what exactly-once needs', () => import('./commands/prepare.ts'), [
    'prepare',
    'prepare --yes',
  ])
    .option('-y, --yes', 'apply without asking')
    .addOption(streamOption())
    .addOption(jsonOption());

  addControlCommands(program);

  addCommand(program, 'audit', 'compare Kafka, the tables and every view', () => import('./commands/audit.ts'), [
    'audit',
    'audit --since 2h --view analytics.billing_mv --json',
  ])
    .option('--since <time>', 'a time, or a duration before now (default: 24h)')
    .option('--until <time>', 'a time, or a duration before now')
    .option('--view <name>', "only this view's hop, or this table's hop from Kafka")
    .addOption(streamOption())
    .addOption(jsonOption());

  addCommand(
    program,
    'try [file]',
    'show the row or the letter that each message would give; write nothing',
    () => import('./commands/try.ts'),
    ['try --stream requests', 'try samples.jsonl --json'],
  )
    .option('--limit <count>', "with no file, how many of the topic's latest records to take", '10')
    .addOption(streamOption())
    .addOption(jsonOption());

  addCommand(
    program,
    'check',
    'draw the views, and find what is wrong with them',
    () => import('./commands/check.ts'),
    ['check', 'check --mermaid', 'check --clickhouse http://127.0.0.1:8123 schema/*.sql'],
  )
    .argument('[files...]', 'DDL files to check in scratch databases, in place of the real tables')
    .addOption(
      new Option(
        '--clickhouse <url>',
        'use this server and no config; its password may be in CLICKHOUSE_PASSWORD',
      ).conflicts('stream'),
    )
    .option('--database <name>', 'for names in files that have none; or, with --clickhouse, the only one to check')
    .addOption(new Option('--mermaid', 'print only the graph, as Mermaid').conflicts('json'))
    .addOption(streamOption())
    .addOption(jsonOption());

  addDlqCommands(program);
  addRebuildCommands(program);

  addCommand(
    program,
    'schema',
    'print the JSON Schema of viewgate.yaml, for editors',
    () => import('./commands/schema/print.ts'),
    ['schema > viewgate.schema.json'],
  );
  showExamplesInGroups(program);
  return program;
}
