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
}
