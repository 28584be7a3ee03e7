import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { addCommand, jsonOption, streamOption } from '../../define.ts';

function withFilters(command: Command): Command {
  return command
    .addOption(streamOption())
    .option('--view <name>', 'only letters of this view')
    .addOption(new Option('--stage <stage>', 'only letters of this stage').choices(['decode', 'table', 'view']))
    .option('--code <code>', 'only this ClickHouse error, by number or name')
    .option('--cause <id>', 'only letters of this cause, as `dlq list` and the console name it')
    .option('--since <time>', 'only records read from then on: a time in ISO 8601, or a duration ago such as 2h')
    .option('--until <time>', 'only records read before then')
    .option('--id <id...>', 'only these letters')
    .addOption(jsonOption());
}

export function addDlqCommands(program: Command): void {
  const dlq = program.command('dlq').description('look at, mend, replay and discard dead letters');
  // On a large machine V8 lets the heap grow fourfold between collections, which a million letters' ids would fill.
  dlq.hook('preAction', () => setFlagsFromString('--heap-growing-percent=60'));

  withFilters(
    addCommand(
      dlq,
      'list [id...]',
      'group the open letters by cause; with --json, print each on a line',
      () => import('./list.ts'),
      ['dlq list', 'dlq list --view analytics.billing_mv --since 2h --json'],
    ),
  );

  withFilters(
    addCommand(dlq, 'show [id...]', 'print letters in full', () => import('./show.ts'), [
      'dlq show 5f0c2d9e41b7a3c86e12-0-4711-9a1be3f0',
      'dlq show --stage decode --limit 3',
    ]),
  ).option('--limit <count>', 'the most letters to show when no id is given', '10');

  withFilters(
    addCommand(dlq, 'export [id...]', 'write letters, one a line, to edit their values', () => import('./export.ts'), [
      'dlq export --stage decode --output letters.jsonl',
    ]),
  ).option('-o, --output <file>', 'write here, not to standard output');

  withFilters(
    addCommand(
      dlq,
      'replay [id...]',
      'put rows into the table, or the one view, that missed them',
      () => import('./replay.ts'),
      ['dlq replay --dry-run', 'dlq replay --view analytics.billing_mv --rate 5000', 'dlq replay --from letters.jsonl'],
    ),
  )
    .option('--dry-run', 'say how many would pass now, and write nothing')
    .option('--from <file>', 'replay the letters in this export, with their values as edited; - is standard input')
    .option('--rate <letters>', 'at most this many letters a second')
    .addOption(new Option('--resend', 'go on even where that could count a row twice').conflicts('skip'))
    .option('--skip', 'give up an interrupted replay that cannot be finished, and leave its letters open');

  withFilters(
    addCommand(dlq, 'discard [id...]', 'close letters without replaying them', () => import('./discard.ts'), [
      'dlq discard --stage decode --until 7d',
    ]),
  ).option('-y, --yes', 'with no filter but --stream, discard every letter');
}
