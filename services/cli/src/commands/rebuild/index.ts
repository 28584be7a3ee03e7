import { type Command, Option } from 'commander';
import { addCommand, jsonOption } from '../../define.ts';

export function addRebuildCommands(program: Command): void {
  const backfill = addCommand(
    program,
    'backfill <view>',
    "make a view's target whole, from its source",
    () => import('../backfill.ts'),
    [
      'backfill analytics.hourly_mv',
      'backfill hourly_mv --yes',
      'backfill hourly_mv --since 2027-03-01 --yes',
      'backfill hourly_mv --abort',
    ],
  );
  const swap = addCommand(
    program,
    'swap <view>',
    'change a view, and its target, with no gap',
    () => import('../swap.ts'),
    [
      'swap analytics.hourly_mv --to hourly.sql',
      'swap hourly_mv --to hourly.sql --yes',
      'swap hourly_mv --to hourly.sql --no-history --yes',
      'swap hourly_mv --rollback --yes',
    ],
  )
    .addOption(
      new Option('--to <file>', 'the new SELECT, perhaps after a CREATE TABLE; - is standard input').conflicts(
        'rollback',
      ),
    )
    .option('--rollback', 'go back to what the view was before its last swap')
    .addOption(
      new Option('--no-history', 'change only the query, and leave the rows that are there').conflicts('since'),
    );

  for (const command of [backfill, swap]) {
    command
      .option('-y, --yes', 'do it; otherwise the plan is printed and nothing changes')
      .option('--since <time>', 'rebuild from this time on and carry earlier rows over; "now" carries over all')
      .option('--time-column <names>', 'the columns that --since is about, where a table has several; comma-separated')
      .option('--force', 'switch even to a result that looks empty, or lacks the earliest periods')
      .option('--batch-rows <count>', 'the most rows in one batch (default: 500000)')
      .option('--abort', 'give up a run that was interrupted, and remove its tables')
      .addOption(jsonOption());
  }
}
