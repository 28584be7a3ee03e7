import { planPreparation } from '@viewgate/gateway';
import { withStreams } from '../connect.ts';
import type { CommonOptions } from '../define.ts';
import { confirm, counted, print, printJson } from '../output.ts';

interface Options extends CommonOptions {
  readonly yes?: boolean;
}

const WINDOW_WARNING =
  'With a window, ClickHouse also drops a block from any other writer if it equals a recent one and has no token of its own.';

export function main(options: Options): Promise<boolean> {
  return withStreams(options, async (streams) => {
    const { changes, problems } = await planPreparation(streams);
    const descriptions = changes.map(({ description }) => description);
    const tell = options.json ? (): void => {} : print;
    if (changes.length > 0) tell('To do:', ...descriptions.map((description) => `  ${description}`));
    if (descriptions.some((description) => description.startsWith('ALTER'))) tell(WINDOW_WARNING);

    const applied = changes.length > 0 && (options.yes || (!options.json && (await confirm('Apply?'))));
    if (applied) for (const change of changes) await change.apply();

    if (changes.length > 0)
      tell(applied ? `Applied ${counted(changes.length, 'change')}.` : 'Nothing was changed. Apply with --yes.');
    for (const { message, fix } of problems) tell(`Cannot prepare: ${message}`, `  ${fix}`);
    if (changes.length + problems.length === 0) tell('Everything is in place.');
    if (options.json) await printJson({ changes: descriptions, applied, problems });
    return problems.length === 0;
  });
}
