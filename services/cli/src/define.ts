import { type Command, Option } from 'commander';

/** What every command is given, besides its own options. */
export interface CommonOptions {
  readonly config: string;
  readonly stream?: string;
  readonly json?: boolean;
}

/** A command's file. It resolves to whether all is well, which decides the exit status. */
interface CommandModule {
  main(options: never, operands: string[]): Promise<boolean>;
}

/** The file loads only when its command runs, so that `--help` and small commands start quickly. */
export function addCommand(
  parent: Command,
  usage: string,
  summary: string,
  load: () => Promise<CommandModule>,
  examples: readonly string[],
): Command {
  const command = parent.command(usage).description(summary);
  command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  viewgate ${example}`).join('\n')}`);
  return command.action(async () => {
    const { main } = await load();
    process.exitCode = (await main(command.optsWithGlobals() as never, command.args)) ? 0 : 1;
  });
}

export const streamOption = (): Option => new Option('-s, --stream <name>', 'only this stream');
export const jsonOption = (): Option => new Option('--json', 'print JSON, and nothing else, on standard output');
