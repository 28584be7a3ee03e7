import { expect, test } from 'vitest';
import { createProgram } from '../src/program.ts';

const everyCommand = (command) => [command, ...command.commands.flatMap(everyCommand)];
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

test.each(everyCommand(createProgram()).map((command) => [nameOf(command), command]))(
  '%s --help has examples, and each is a valid use of it',
  async (name, command) => {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = help.split('\nExamples:\n')[1]?.split('\n\n')[0].trim().split(/\n\s*/) ?? [];
    expect(examples).not.toEqual([]);
    for (const example of examples) {
      const program = createProgram();
      const ran = [];
      for (const each of everyCommand(program)) {
        if (each.commands.length === 0) each.action(() => void ran.push(nameOf(each)));
      }
      await program.parseAsync(
        example
          .replace(/ [>|] .*/, '')
          .split(' ')
          .slice(1),
        { from: 'user' },
      );
      expect(ran).toEqual([expect.stringMatching(`^${name}`)]);
    }
  },
);
