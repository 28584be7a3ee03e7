import { type Command, Option } from 'commander';
import { addCommand, jsonOption, streamOption } from '../../define.ts';

export function addControlCommands(program: Command): void {
  addCommand(program, 'status', 'show lag and holds, with the reason', () => import('./status.ts'), [
    'status',
    'status --stream requests --json',
  ])
    .addOption(streamOption())
    .addOption(jsonOption());

  addCommand(program, 'pause', 'stop every member from reading, until resume', () => import('./pause.ts'), [
    'pause --stream requests',
  ])
    .addOption(streamOption())
    .addOption(jsonOption());

  addCommand(program, 'resume', 'end a pause, or release a hold that needs a person', () => import('./resume.ts'), [
    'resume --stream requests',
    'resume --stream requests --skip',
  ])
    .addOption(new Option('--resend', 'send what is in doubt again: rows may count twice').conflicts('skip'))
    .option('--skip', 'go on without what is in doubt: rows may be missing')
    .addOption(streamOption())
    .addOption(jsonOption());

  addCommand(program, 'seek <place>', 'read records again, or pass over them', () => import('./seek.ts'), [
    'seek earliest --stream requests',
    'seek 2027-03-04T10:00Z --stream requests --yes',
    'seek 41200 --partition 3 --stream requests --yes',
  ])
    .addHelpText('after', '\nThe place is earliest, latest, an offset, a time, or a duration before now.')
    .option('--topic <name>', 'only this topic')
    .option('--partition <number>', 'only this partition')
    .option('-y, --yes', 'apply without asking')
    .addOption(streamOption())
    .addOption(jsonOption());
}
