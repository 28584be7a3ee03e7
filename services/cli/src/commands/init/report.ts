import type { StreamConfig } from '@viewgate/core';
import type { Fate, Note } from './draft.ts';

const HEADINGS: Readonly<Record<Fate, string>> = {
  converted: 'Converted:',
  unneeded: 'Not needed:',
  differs: 'Take note:',
  unconverted: 'Not converted:',
};

export function describeNotes(notes: readonly Note[]): string[] {
  return Object.entries(HEADINGS).flatMap(([fate, heading]) => {
    const subjects = new Map<string, string[]>();
    for (const { subject, text } of notes.filter((note) => note.fate === fate)) {
      subjects.set(text, [...(subjects.get(text) ?? []), subject]);
    }
    const lines = Array.from(
      subjects,
      ([text, names]) => `  ${names.join(', ')}${fate === 'converted' ? ' →' : ':'} ${text}`,
    );
    return lines.length > 0 ? [heading, ...lines, ''] : [];
  });
}

interface Result {
  readonly file: string;
  readonly sqlFile?: string;
  readonly variables: readonly string[];
  readonly streams: readonly StreamConfig[];
  readonly missingTopics: ReadonlySet<string>;
  readonly stop?: string;
}

export function nextSteps({ file, sqlFile, variables, streams, missingTopics, stop }: Result): string[] {
  const tried = streams.find(({ topic }) => !topic?.some((name) => missingTopics.has(name)));
  const command = (words: string): string => `viewgate ${words}${file === 'viewgate.yaml' ? '' : ` -c ${file}`}`;
  return [
    variables.length > 0 && `Set ${variables.join(', ')} in the environment.`,
    sqlFile && `Read ${sqlFile}, and run it on ClickHouse. Nothing flows through what it creates until viewgate runs.`,
    tried && `${command(`try --stream ${tried.name}`)}  # what the latest messages would become`,
    stop && `Stop the old consumer: ${stop}`,
    `${command('prepare')}${stop ? `  # also copies the offsets of the group ${streams[0]?.take_over}` : ''}`,
    `${command('check')}  # what is wrong with the views`,
    command('run'),
  ].filter((step) => typeof step === 'string');
}
