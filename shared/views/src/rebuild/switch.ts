import { type ClickHouse, quoteTable, replaceTable, type TableName, type View } from '@viewgate/clickhouse';
import { refusal } from './context.ts';
import { isSame, keptTable, nameOf, type Plan, type Target, viewsFrom, workTable } from './plan.ts';
import { parseCreation } from './statements.ts';
import { locate, uuidOf } from './survey.ts';
import { attachAll, dropTable, readTable } from './work-tables.ts';

const staysInner = ({ view }: Plan, { owner, destination }: Target): boolean =>
  isSame(destination, owner ?? view) || isSame(destination, view);

/** What was built is right only for the views and tables that it was planned for. */
export async function isAsPlanned(clickhouse: ClickHouse, plan: Plan): Promise<boolean> {
  const outline = (top: View): string =>
    JSON.stringify(viewsFrom(top).map(({ name, select, target }) => [name, select, target.uuid, target.columns]));
  if (!(await uuidOf(clickhouse, plan.view.name))) return false;
  return outline((await locate(clickhouse, plan.view.name)).view) === outline(plan.view);
}

export async function requireAsPlanned(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  if (await isAsPlanned(clickhouse, plan)) return;
  throw refusal(`${plan.view.name}, or a view or table below it, was changed during the rebuild.`, 'Start again.');
}

/** The statements that put copies of the built tables, and the new view, in place of whatever is there now. */
export async function prepareSwitch(clickhouse: ClickHouse, plan: Plan): Promise<string[]> {
  const [before, after]: [string[], string[]] = [[], []];
  await retireOldTables(clickhouse, plan);
  for (const target of plan.targets) {
    const { owner, destination } = target;
    const [next, build, kept] = [
      workTable(plan, 'next', target),
      workTable(plan, 'build', target),
      keptTable(plan, target),
    ];
    if (owner && !(await uuidOf(clickhouse, nameOf(kept)))) {
      await clickhouse.command(`CREATE TABLE ${quoteTable(kept)} CLONE AS ${quoteTable(target.old)}`);
    }
    if (staysInner(plan, target)) {
      // A view knows its inner table by UUID, so that cannot be exchanged.
      after.push(`TRUNCATE TABLE ${quoteTable(destination)}`, attachAll(destination, build));
      continue;
    }
    await clickhouse.command(`CREATE TABLE ${quoteTable(next)} AS ${quoteTable(workTable(plan, 'model', target))}`);
    await clickhouse.command(attachAll(next, build));
    const isTaken = await uuidOf(clickhouse, nameOf(destination));
    before.push(isTaken ? exchange(plan, target) : `RENAME TABLE ${quoteTable(next)} TO ${quoteTable(destination)}`);
  }
  return [...before, ...(await viewStatements(clickhouse, plan)), ...after];
}

/** The server finishes them, in order since it has one thread, even if this process dies. */
export async function runInOneRequest(clickhouse: ClickHouse, statements: readonly string[]): Promise<void> {
  if (statements.length === 0) return;

  await clickhouse.with({ max_threads: 1, max_table_size_to_drop: 0 }).command(statements.join(' PARALLEL WITH '));
}

function exchange(plan: Plan, target: Target): string {
  return `EXCHANGE TABLES ${quoteTable(target.destination)} AND ${quoteTable(workTable(plan, 'next', target))}`;
}

export function modifyStatement(view: View, select: string): string {
  return `ALTER TABLE ${quoteTable(view)} MODIFY QUERY (${select})`;
}

async function viewStatements(clickhouse: ClickHouse, plan: Plan): Promise<string[]> {
  const { view, select } = plan;
  const target = plan.targets.find(({ old }) => old.name === view.target.name);
  if (!target?.definition || isSame(target.destination, target.old))
    return select === view.select ? [] : [modifyStatement(view, select)];

  // No ALTER changes where a view writes.
  const model = await readTable(clickhouse, workTable(plan, 'model', target));
  const storage = staysInner(plan, target)
    ? parseCreation(model.createQuery, model.database).storage
    : `TO ${quoteTable(target.destination)}`;
  const { extras } = parseCreation(view.createQuery, view.database);
  const follow = (child: View): string =>
    modifyStatement(child, replaceTable(child.select, view.target, quoteTable(target.destination)));
  return [
    `DROP VIEW IF EXISTS ${quoteTable(view)}`,
    `CREATE MATERIALIZED VIEW ${quoteTable(view)} ${storage} ${extras} AS (${select})`,
    ...view.children.map(follow),
  ];
}

/** After a switch that the server refused halfway, the old view must not go on into a table of another shape. */
export async function exchangeBack(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  if (
    !(await uuidOf(clickhouse, plan.view.name)) ||
    (await locate(clickhouse, plan.view.name)).view.select !== plan.view.select
  )
    return;
  for (const target of plan.targets)
    if (await holdsOldTable(clickhouse, plan, target)) await clickhouse.command(exchange(plan, target));
}

async function holdsOldTable(clickhouse: ClickHouse, plan: Plan, target: Target): Promise<boolean> {
  const uuid = await uuidOf(clickhouse, nameOf(workTable(plan, 'next', target)));
  return uuid !== undefined && uuid === target.occupant;
}

/** An exchange leaves in `next` either the user's table, which is kept, or an earlier attempt's. */
export async function retireOldTables(clickhouse: ClickHouse, plan: Plan): Promise<void> {
  for (const target of plan.targets) {
    const next = workTable(plan, 'next', target);
    if (!(await holdsOldTable(clickhouse, plan, target))) await dropTable(clickhouse, next);
    else await clickhouse.command(`RENAME TABLE ${quoteTable(next)} TO ${quoteTable(displacedTable(plan, target))}`);
  }
}

/** A view that gives up its inner table for one that exists has two tables to keep. */
function displacedTable(plan: Plan, target: Target): TableName {
  return keptTable(plan, { ...target, owner: undefined });
}
