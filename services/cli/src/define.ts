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
  showExamples(command, examples);
  return command.action(async () => {
    const { main } = await load();
    process.exitCode = (await main(command.optsWithGlobals() as never, command.args)) ? 0 : 1;
  });
}

const firstExamples = new WeakMap<Command, string | undefined>();

function showExamples(command: Command, examples: readonly string[]): void {
  firstExamples.set(command, examples[0]);
  command.addHelpText('after', `\nExamples:\n${examples.map((example) => `  viewgate ${example}`).join('\n')}`);
}

/** A command that only groups others shows the first example of each. */
export function showExamplesInGroups(command: Command): void {
  if (command.commands.length === 0) return;
  command.commands.forEach(showExamplesInGroups);
  showExamples(
    command,
    command.commands.flatMap((child) => firstExamples.get(child) ?? []),
  );
}

export const streamOption = (): Option => new Option('-s, --stream <name>', 'only this stream');
export const jsonOption = (): Option => new Option('--json', 'print JSON, and nothing else, on standard output');
