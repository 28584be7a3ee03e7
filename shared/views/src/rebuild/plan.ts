import type { Table, TableName, View } from '@viewgate/clickhouse';
import { WORK_PREFIX } from '@viewgate/clickhouse';

/** What the user asked for. */
export interface Request {
  /** `db.name`. */
  readonly view: string;
  /** Absent for a backfill. */
  readonly change?: { readonly sql: string } | 'rollback';
  /** History is rebuilt from this time on, and earlier rows are carried over. `now` carries over all of them. */
  readonly since?: { readonly text: string; readonly time: number | 'now' };
  readonly timeColumns?: readonly string[];
  readonly batchRows?: number;
  /** Switch even to a result that looks empty. */
  readonly force?: boolean;
}

/** A table that the rebuild makes anew. */
export interface Target {
  readonly old: Table;
  /** The view that owns `old`, if it has no TO. */
  readonly owner?: TableName;
  /** The name that the new rows end under. For a view that stays without TO, the view's own. */
  readonly destination: TableName;
  /** The UUID of the table that had that name before. */
  readonly occupant?: string;
  /** What follows the name in a CREATE TABLE; absent when the table stays as it is. */
  readonly definition?: string;
  /** Where rows from before the range are taken, and the column that tells them. */
  readonly carry?: { readonly from: TableName; readonly timeColumn?: string };
}

/** Fixed when a rebuild begins, and all that is needed to finish it whatever has become of the view. */
export interface Plan {
  /** Also the `block` of its letters. */
  readonly id: string;
  readonly time: number;
  /** Tells the same command, run again, from another one. */
  readonly requestKey: string;
  /** As it was, with the views below it. */
  readonly view: View;
  readonly select: string;
  readonly source: Table;
  /** The streams that feed the source, and their tables. */
  readonly streams: readonly string[];
  readonly inlets: readonly TableName[];
  /** All but Null tables, the view's own first. */
  readonly targets: readonly Target[];
  readonly since?: number | 'now';
  readonly timeColumn?: string;
  readonly batchRows: number;
}

export const nameOf = ({ database, table }: TableName): string => `${database}.${table}`;
export const isSame = (a: TableName, b: TableName): boolean => a.database === b.database && a.table === b.table;

/** The view and those below it, each once, parents first. */
export function viewsFrom(view: View): View[] {
  return [...new Map([view, ...view.children.flatMap(viewsFrom)].map((each) => [each.name, each])).values()];
}

export const workPrefix = ({ id }: Plan): string => `${WORK_PREFIX}${id.slice(0, 8)}_`;

/**
 * The rebuild's own tables, beside the view:
 * - `history` is the source as of the cut, and `shape` has just its columns;
 * - the view `capture` copies later rows into `tail`, from where they are moved to `recent`, which never merges;
 * - each target has its definition in `model`, its rows as of the cut in `old`, and is filled in `build`. A copy of
 *   that, `next`, is switched in, so that a switch can be done again. A rollback carries rows over from `kept`.
 */
export function workTable(plan: Plan, role: 'history' | 'shape' | 'capture' | 'tail' | 'recent' | 'trial'): TableName;
export function workTable(plan: Plan, role: 'model' | 'old' | 'kept' | 'build' | 'next', target: Target): TableName;
export function workTable(plan: Plan, role: string, target?: Target): TableName {
  return {
    database: plan.view.database,
    table: workPrefix(plan) + role + (target ? plan.targets.indexOf(target) : ''),
  };
}

/** The name under which whatever the new table replaces is kept. */
export function keptTable({ id }: Plan, { owner, destination }: Target): TableName {
  const { database, table } = owner ?? destination;
  return { database, table: `${table}_old_${id.slice(0, 6)}` };
}

/** Where the old target's rows are after the switch. */
export function oldRowsOf(plan: Plan, target: Target): TableName {
  return target.owner || isSame(target.old, target.destination) ? keptTable(plan, target) : target.old;
}

export function isSwap({ select, view, targets }: Plan): boolean {
  return select !== view.select || targets.some(({ definition }) => definition !== undefined);
}
