import { quoteTable, readGraph, type TableName, type View } from '@viewgate/clickhouse';
import { newBlockId, shortHash, UsageError } from '@viewgate/core';
import { type RebuildContext, refusal } from './context.ts';
import { lostHistory, timeColumnOf } from './history.ts';
import { isSame, nameOf, type Plan, type Request, type Target, viewsFrom } from './plan.ts';
import { readPrevious } from './record.ts';
import { parseCreation, requireNoSecret } from './statements.ts';
import { requireLocalMergeTree, requireSoleWriter, survey, uuidOf } from './survey.ts';
import { readSwapFile, type SwapFile } from './swap-file.ts';

const BATCH_ROWS = 500_000;

export function requestKeyOf({ change, since }: Request): string {
  return shortHash([JSON.stringify(change ?? 'backfill'), since?.text ?? ''], 16);
}

/** Only looks. Throws if the rebuild could not come out right. */
export async function makePlan(context: RebuildContext, request: Request): Promise<Plan> {
  const { change, timeColumns } = request;
  const since = request.since?.time;
  const { view, source, streams, inlets } = await survey(context, request.view);
  const previous = change === 'rollback' ? await readPrevious(context, view.name) : undefined;
  const sql = change === 'rollback' ? previous?.sql : change?.sql;
  const file = sql === undefined ? undefined : await readSwapFile(context.clickhouse, sql, view);
  const select = file?.select ?? view.select;
  for (const each of viewsFrom(view)) requireNoSecret(each.name, each.select);

  const writers = [...new Map(viewsFrom(view).map((each) => [each.target.name, each])).values()];
  const targets = writers.filter(({ target }) => target.engine !== 'Null').map(unchangedTarget);
  if (file?.destination) requireLocalMergeTree(view.target);
  for (const { old } of targets) requireLocalMergeTree(old);
  if (source.engine !== 'Null') requireLocalMergeTree(source);
  if (file && targets[0]?.old === view.target) {
    targets[0] = await changedTarget(context, view, targets[0], file, previous !== undefined);
  }
  if (file && targets[0]?.definition === undefined) requireColumnsFor(file.outputs, view.target);
  const written = [...writers.map(({ target }) => target), ...targets.map(({ destination }) => destination)];
  await requireSoleWriter(context, view, written.map(nameOf));

  const loss = lostHistory(source, select);
  const isNull = source.engine === 'Null';
  if (loss && (isNull ? since !== 'now' : since === undefined)) {
    const range = isNull
      ? ''
      : 'Give --since TIME, from which on the source is whole; earlier rows are carried over from the old target. ';
    const fix = `${range}With --since now, all are carried over. If a view fills ${source.name}, you can rebuild that view instead.`;
    throw refusal(
      `${source.name} has lost history, because ${loss}: a rebuild of ${view.name} would come out short.`,
      fix,
    );
  }

  const withCarry = (target: Target): Target => {
    if (since === undefined) return target;
    if (since === 'now') return { ...target, carry: { from: target.old } };
    // A rollback finds the early rows in their old form, in the table that the swap kept.
    const kept = previous && since <= previous.time && target.old === view.target ? previous.kept : undefined;
    return { ...target, carry: { from: kept ?? target.old, timeColumn: timeColumnOf(target.old, timeColumns) } };
  };
  return {
    id: newBlockId(),
    time: Date.now(),
    requestKey: requestKeyOf(request),
    view,
    select,
    source,
    streams,
    inlets,
    targets: targets.map(withCarry),
    since,
    timeColumn: typeof since === 'number' ? timeColumnOf(source, timeColumns) : undefined,
    batchRows: request.batchRows ?? BATCH_ROWS,
  };
}

function unchangedTarget({ target, createQuery, database, table }: View): Target {
  const name: TableName = { database, table };
  if (!parseCreation(createQuery, database).to) return { old: target, owner: name, destination: name };
  return { old: target, destination: { database: target.database, table: target.table }, occupant: target.uuid };
}

async function changedTarget(
  { clickhouse }: RebuildContext,
  view: View,
  target: Target,
  { destination, definition }: SwapFile,
  isRollback: boolean,
): Promise<Target> {
  if (!destination) return target;
  if (isSame(destination, view) && view.children.length > 0) {
    const message = `${view.children[0]?.name} reads the target of ${view.name}, and could not follow it into a new inner table.`;
    throw refusal(message, 'Start the file with a CREATE TABLE, and give the view TO that table.');
  }
  if (isSame(destination, target.destination)) return { ...target, definition };
  if (isSame(destination, view)) return { ...target, destination, definition, occupant: undefined };
  const name = nameOf(destination);
  const occupant = await uuidOf(clickhouse, name);
  if (occupant === undefined) {
    if (definition === undefined) throw new UsageError(`${name} does not exist. Start the file with its CREATE TABLE.`);
    return { ...target, destination, definition, occupant };
  }
  const { root, views } = await readGraph(clickhouse, name);
  requireLocalMergeTree(root);
  const hasRows = !isRollback && (await clickhouse.rows(`SELECT 1 FROM ${quoteTable(root)} LIMIT 1`)).length > 0;
  if (hasRows || views.length > 0) {
    throw refusal(
      `${name} exists already, and has ${hasRows ? 'rows' : 'views'}.`,
      'Give the new target another name.',
    );
  }
  return { ...target, destination, occupant, definition: definition ?? `AS ${quoteTable(root)}` };
}

/** The server matches by name, and some versions drop the other outputs in silence. */
export function requireColumnsFor(outputs: readonly string[], target: Pick<View['target'], 'name' | 'columns'>): void {
  const unmatched = outputs.filter((output) => !target.columns.some(({ name }) => name === output));
  if (unmatched.length === 0) return;
  throw refusal(
    `The new SELECT gives ${unmatched.join(', ')}, for which ${target.name} has no column.`,
    'Name each output after its column with AS, or start the file with a CREATE TABLE that has them.',
  );
}
