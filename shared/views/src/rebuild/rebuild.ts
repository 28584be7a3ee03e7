import type { View } from '@viewgate/clickhouse';
import { Fault } from '@viewgate/core';
import type { Comparison } from './compare.ts';
import { type RebuildContext, refusal } from './context.ts';
import { countOwnLetters, ownLetters, supersedeLetters } from './letters.ts';
import { withoutReplays, withViewLock } from './locks.ts';
import { makePlan, requestKeyOf } from './make-plan.ts';
import { isSwap, nameOf, oldRowsOf, type Plan, type Request, viewsFrom } from './plan.ts';
import { type OpenRebuild, Run, readOpenRebuilds, savePrevious } from './record.ts';
import { parseCreation } from './statements.ts';
import { catchUpAndSwitch, cut, fillHistory } from './steps.ts';
import { locate, uuidOf } from './survey.ts';
import { isAsPlanned, retireOldTables } from './switch.ts';
import { dropTable, dropWorkTables } from './work-tables.ts';

export interface Outcome {
  readonly view: string;
  /** Read from the source, or carried over. */
  readonly rows: number;
  readonly letters: number;
  readonly superseded: number;
  readonly comparisons: readonly Comparison[];
  /** The tables that hold the old targets' rows. */
  readonly kept: readonly string[];
  readonly canRollBack: boolean;
}

async function findOpen(context: RebuildContext, view: string): Promise<OpenRebuild | undefined> {
  return (await readOpenRebuilds(context)).find(({ plan }) => plan.view.name === view);
}

export function rebuildOpen({ view }: Plan): Fault {
  const fix = `Finish it by running that command again, or give it up with \`viewgate backfill ${view.name} --abort\`.`;
  return new Fault('setup', 'rebuild-open', `Another backfill or swap, of ${view.name}, has begun and not ended.`, fix);
}

/** The plan that `rebuild` would follow. It changes nothing. */
export async function previewRebuild(
  context: RebuildContext,
  request: Request,
): Promise<{ plan: Plan; rowsDone?: number }> {
  const open = await findOpen(context, request.view);
  if (!open) return { plan: await makePlan(context, request) };
  if (open.plan.requestKey !== requestKeyOf(request)) throw rebuildOpen(open.plan);
  return { plan: open.plan, rowsDone: open.progress.rows };
}

/** Each step is recorded when it is done and is safe to repeat, so the same request goes on where an earlier one ended. */
export function rebuild(context: RebuildContext, request: Request): Promise<Outcome> {
  return withViewLock(context, request.view, async (lock) => {
    let open = await findOpen(context, request.view);
    if (open?.progress.phase === 'aborting') {
      await giveUp(new Run(context, lock, open.plan, open.progress));
      open = undefined;
    }
    if (open && open.plan.requestKey !== requestKeyOf(request)) throw rebuildOpen(open.plan);
    const run = new Run(context, lock, open?.plan ?? (await makePlan(context, request)), open?.progress);
    if (!open) await begin(run);
    try {
      if (run.progress.phase === 'planned') await cut(run);
      if (!run.progress.comparisons) await fillHistory(run, request.force ?? false);
      await catchUpAndSwitch(run);
    } catch (error) {
      const isRefused = error instanceof Fault && error.code === 'rebuild-refused';
      if (run.progress.phase === 'planned' || (isRefused && run.progress.phase === 'filling')) await giveUp(run);
      throw error;
    }
    return finish(run);
  });
}

async function begin(run: Run): Promise<void> {
  const { context, plan, feeds } = run;
  for (const { store } of feeds) {
    if (!(await store.topic.exists())) await store.topic.create();
    await store.topic.verify();
  }
  const written = ({ view }: Plan): string[] => viewsFrom(view).map(({ target }) => target.name);
  const touches = (a: Plan, b: Plan): boolean =>
    written(a).some((table) => [b.source.name, ...written(b)].includes(table));
  await withoutReplays(context, feeds, async () => {
    const other = (await readOpenRebuilds(context)).find(
      (open) => touches(open.plan, plan) || touches(plan, open.plan),
    );
    if (other) throw rebuildOpen(other.plan);
    await run.savePlan();
  });
  run.step('planned');
}

async function finish(run: Run): Promise<Outcome> {
  const { plan, progress } = run;
  const { clickhouse } = run.context;
  const { view, targets } = plan;
  const comparisons = progress.comparisons ?? [];
  await retireOldTables(clickhouse, plan);
  await dropWorkTables(clickhouse, plan);
  const superseded = await supersedeLetters(run);
  run.step('superseded');

  const kept: string[] = [];
  for (const [index, target] of targets.entries()) {
    const { isEqual, oldRows } = comparisons[index] as Comparison;
    const table = oldRowsOf(plan, target);
    if (!isSwap(plan) && (isEqual || oldRows === 0)) await dropTable(clickhouse, table);
    else if (await uuidOf(clickhouse, nameOf(table))) kept.push(nameOf(table));
  }
  // The same swap, run twice, must not forget what was before it.
  const { view: now } = await locate(clickhouse, view.name);
  const definitionOf = ({ createQuery, target }: View): string =>
    createQuery + parseCreation(target.createQuery, '').body;
  const canRollBack = isSwap(plan) && definitionOf(now) !== definitionOf(view);
  if (canRollBack) {
    const own = targets.find(({ old }) => old.name === view.target.name);
    const definition = own?.owner ? view.createQuery : `${view.target.createQuery};\n${view.select}`;
    const sql = own?.definition ? definition : view.select;
    await savePrevious(run.home, view.name, { sql, kept: own && oldRowsOf(plan, own), time: plan.time });
  }
  const letters = await countOwnLetters(run);
  run.step('tidied');
  await run.forget();
  return { view: view.name, rows: progress.rows, letters, superseded, comparisons, kept, canRollBack };
}

/** False if no rebuild of the view has begun. */
export function abortRebuild(context: RebuildContext, view: string): Promise<boolean> {
  return withViewLock(context, view, async (lock) => {
    const open = await findOpen(context, view);
    if (!open) return false;
    const { plan, progress } = open;
    const isInner = plan.targets.some(({ owner }) => owner);
    const mayHaveSwitched =
      progress.phase === 'switching' && (isInner || !(await isAsPlanned(context.clickhouse, plan)));
    if (mayHaveSwitched || progress.phase === 'switched') {
      throw refusal(
        `The switch of ${view} has begun, so it is too late to give up.`,
        'Run the same command without --abort.',
      );
    }
    await giveUp(new Run(context, lock, plan, progress));
    return true;
  });
}

async function giveUp(run: Run): Promise<void> {
  await run.save({ phase: 'aborting' });
  await retireOldTables(run.context.clickhouse, run.plan);
  await dropWorkTables(run.context.clickhouse, run.plan);
  for await (const page of ownLetters(run)) await run.home.store.close(page, 'superseded');
  await run.forget();
}
