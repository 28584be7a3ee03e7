import { type RebuildOptions, runRebuild } from './rebuild/run.ts';

export function main(options: RebuildOptions, [view = '']: string[]): Promise<boolean> {
  return runRebuild(options, view);
}
