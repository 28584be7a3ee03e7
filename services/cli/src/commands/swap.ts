import { UsageError } from '@viewgate/core';
import { modifyQuery, type Request } from '@viewgate/views';
import { readText } from '../input.ts';
import { print, printJson } from '../output.ts';
import { rollbackLine } from './rebuild/outcome.ts';
import { type RebuildOptions, runRebuild, UNCHANGED, withView } from './rebuild/run.ts';

interface Options extends RebuildOptions {
  readonly to?: string;
  readonly rollback?: boolean;
  readonly history: boolean;
}

export async function main(options: Options, [name = '']: string[]): Promise<boolean> {
  if (options.abort) return runRebuild(options, name);
  const change = await changeOf(options);
  if (options.history) return runRebuild(options, name, change);

  return withView(options, name, async (context, view) => {
    const { statement, paused, apply } = await modifyQuery(context, view, change);
    const applied = options.yes ?? false;
    if (applied) await apply();
    const step = `${paused.length > 0 ? `Pause ${paused.join(', ')} for a moment, and run` : 'Run'}: ${statement}`;
    if (options.json) await printJson({ view, applied, steps: [step] });
    else if (applied) print(`Changed ${view}.`, rollbackLine(view, options.config, '--no-history'));
    else print(`The plan for ${view}:`, `  ${step}`, UNCHANGED);
  });
}

async function changeOf({ to, rollback }: Options): Promise<NonNullable<Request['change']>> {
  if (rollback) return 'rollback';
  if (to === undefined) throw new UsageError('Give the new definition with --to FILE.sql, or use --rollback.');
  return { sql: await readText(to) };
}
