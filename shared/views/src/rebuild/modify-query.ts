import { isBefore26_12, readGraph, ViewRunner } from '@viewgate/clickhouse';
import { UsageError } from '@viewgate/core';
import { type RebuildContext, refusal } from './context.ts';
import { awaitInserts, withoutReplays, withViewLock } from './locks.ts';
import { requireColumnsFor } from './make-plan.ts';
import { isSame, nameOf, type Request, viewsFrom } from './plan.ts';
import { rebuildOpen } from './rebuild.ts';
import { feedsOf, readOpenRebuilds, readPrevious, savePrevious } from './record.ts';
import { requireNoSecret } from './statements.ts';
import { survey } from './survey.ts';
import { readSwapFile } from './swap-file.ts';
import { modifyStatement } from './switch.ts';

export interface QueryChange {
  readonly statement: string;
  /** The streams that stand still for it. */
  readonly paused: readonly string[];
  apply(): Promise<void>;
}

/** A swap that leaves the target and its rows as they are. It changes nothing until it is applied. */
export async function modifyQuery(
  context: RebuildContext,
  name: string,
  change: NonNullable<Request['change']>,
): Promise<QueryChange> {
  const { clickhouse } = context;
  const found = await survey(context, name);
  const { view, streams } = found;
  requireNoSecret(name, view.select);
  const { sql } = change === 'rollback' ? await readPrevious(context, name) : change;
  const { select, outputs, destination = view.target, definition } = await readSwapFile(clickhouse, sql, view);
  if (definition !== undefined || !isSame(destination, view.target)) {
    throw new UsageError(
      '--no-history keeps the target, and this makes a new one. Use --since now to carry the old rows over.',
    );
  }
  requireColumnsFor(outputs, view.target);

  const graph = await readGraph(clickhouse, nameOf(view.source));
  const runner = new ViewRunner(clickhouse, graph);
  const error = await runner.probe(undefined, [{ ...view, select }]).finally(() => runner.close());
  if (error) throw refusal(`${name} would fail even with no rows: ${error.message}`, 'Mend the SELECT.');

  const statement = modifyStatement(view, select);
  // There an ALTER changes the view's key, so a block that was sent again across it would count twice.
  const paused = isBefore26_12(graph.server) ? streams : [];
  const feeds = feedsOf(context, streams);
  const alterPaused = (): Promise<void> =>
    context.pause(paused, async (confirm) => {
      await awaitInserts(clickhouse, found);
      await confirm();
      await clickhouse.command(statement);
    });
  const apply = (): Promise<void> =>
    withViewLock(context, name, async () => {
      const open = (await readOpenRebuilds(context)).find(({ plan }) =>
        viewsFrom(plan.view).some((each) => each.name === name),
      );
      if (open) throw rebuildOpen(open.plan);
      if (select === view.select) return;
      for (const { store } of feeds) if (!(await store.topic.exists())) await store.topic.create();
      await (paused.length > 0 ? withoutReplays(context, feeds, alterPaused) : clickhouse.command(statement));
      await savePrevious(feeds[0], name, { sql: view.select, time: Date.now() });
    });
  return { statement, paused, apply };
}
