import { type ClickHouse, quoteName } from '@viewgate/clickhouse';
import { sqlOf } from '../syntax/index.ts';
import type { Departure, Window } from './hop.ts';
import type { Plan } from './plan.ts';
import { aliveSince, mergingOf, secondsOf, timeConstant, within } from './tables.ts';
import type { Feeder } from './view-traits.ts';

const DAY = 86_400;

/** Sound reasons for a target to depart from its sources. Each also explains other values under the same key. */
export interface Excuses {
  missing?: string;
  surplus?: string;
  either?: string;
}

export function excuseFor(excuses: Excuses, departure: Departure): string | undefined {
  return excuses.either ?? (departure === 'different' ? (excuses.missing ?? excuses.surplus) : excuses[departure]);
}

/** The rows that a comparison takes in. */
export interface Scope {
  /** By the target's time. */
  readonly window: Window;
  /** For each view, a condition on its source that keeps at least the rows that can fall into the window. */
  readonly conditions: ReadonlyMap<Feeder, string>;
  readonly excuses: Excuses;
}

/** Widens the window to whole groups of a roll-up, then cuts off what a TTL may have removed from either side. */
export async function scopeOf(
  clickhouse: ClickHouse,
  plan: Plan,
  feeders: readonly Feeder[],
  asked: Window,
): Promise<Scope> {
  const { target, time } = plan;
  const outputOf = (feeder: Feeder): ReturnType<Feeder['outputs']['get']> =>
    time && feeder.outputs.get(time.column.name);
  // Midnight in one time zone is not midnight in another.
  const slackOf = (feeder: Feeder): number => {
    const output = outputOf(feeder);
    const zones = output ? `${output.time?.type} ${sqlOf(output.expression)}` : '';
    return zones.includes("'") && !time?.column.type.startsWith('DateTime') ? DAY : 0;
  };
  const excuses: Excuses = {};
  const start = await groupStart(clickhouse, plan, feeders, asked.since);
  const horizons = [await aliveSince(clickhouse, target, time?.column, start)];
  if (horizons[0] === undefined) excuses.missing = `the TTL of ${target.name} removes rows`;

  for (const feeder of feeders) {
    const { source, unsteady } = feeder;
    const alive = await aliveSince(clickhouse, source, outputOf(feeder)?.time, start - slackOf(feeder));
    horizons.push(alive === undefined ? undefined : alive + slackOf(feeder));
    if (alive === undefined) excuses.surplus = `the TTL of ${source.name} removes rows`;
    if (['replaces', 'collapses', 'thins'].includes(mergingOf(source))) {
      excuses.surplus = `merges of ${source.name} remove rows that the view has seen`;
    }
    if (unsteady) excuses.either = `which rows pass depends on ${unsteady}, which may have changed since`;
  }

  const since = Math.max(start, ...horizons.flatMap((horizon) => horizon ?? []));
  const conditions = feeders.map((feeder) => {
    const column = outputOf(feeder)?.time;
    return [feeder, within(column && quoteName(column.name), { since: since - slackOf(feeder) })] as const;
  });
  return { window: { ...asked, since }, conditions: new Map(conditions), excuses };
}

/** The time under which the target files a row of this moment. */
async function groupStart(
  clickhouse: ClickHouse,
  { time }: Plan,
  feeders: readonly Feeder[],
  since: number,
): Promise<number> {
  if (!time) return since;
  const { name, type } = time.column;
  const filed = feeders.map(({ outputs }) => {
    const output = outputs.get(name);
    const moment = timeConstant(since, output?.time?.type ?? type);
    const value = output?.time
      ? sqlOf(output.expression, (part) => (part.kind === 'column' && part.table ? moment : undefined))
      : moment;
    return `SELECT CAST(${value} AS ${type}) AS ${quoteName(name)}`;
  });
  const [first] = await clickhouse.rows<{ _vg_at: number }>(
    `SELECT min(${secondsOf(time.sql)}) AS _vg_at FROM (${filed.join(' UNION ALL ')})`,
  );
  return Math.max(0, Math.min(since, first?._vg_at ?? since));
}
