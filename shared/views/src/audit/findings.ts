import type { ServerError, View } from '@viewgate/clickhouse';
import { BUCKET_SECONDS, type Bucket, unitOf } from './compare.ts';
import { type Departure, type Finding, figure, isoTime, type Period, periodOf } from './hop.ts';
import type { Plan } from './plan.ts';
import type { Feeder } from './view-traits.ts';

const CHANGE_FIX =
  'If the change is meant, this ends once the window has moved past it, as with --since. If not, mend the view.';
const DEPARTURES: readonly Departure[] = ['missing', 'surplus', 'different'];

/** One finding for each way in which the target departs. `change` is a view that is younger than the rows. */
export function departureFindings(
  plan: Plan,
  feeder: Feeder,
  feeders: readonly Feeder[],
  buckets: readonly Bucket[],
  change: View | undefined,
): Finding[] {
  const { view, source } = feeder;
  const unit = unitOf(plan);
  const others = feeders.filter((other) => other !== feeder).map((other) => other.view.name);
  const origin =
    others.length > 0
      ? `${view.name} and ${others.join(', ')} make of their sources`
      : `${view.name} makes of ${source.name}`;
  const rebuild = `\`viewgate backfill ${view.name}\` makes the target whole.`;

  return DEPARTURES.flatMap((kind): Finding | [] => {
    const found = buckets.filter(({ departure }) => departure === kind);
    const [first, last] = [found[0], found.at(-1)];
    if (!first || !last) return [];
    const gap = Math.abs(found.reduce((sum, { expected, actual }) => sum + expected - actual, 0));
    const amount = amountOf(gap, unit);
    const message = {
      missing: `${plan.target.name} lacks ${amount} of what ${origin}.`,
      surplus: `${plan.target.name} holds ${amount} beyond what ${origin}.`,
      different: `${plan.target.name} holds other values than ${origin}.`,
    }[kind];
    const period = plan.time && periodOf({ since: first.start, until: last.start + BUCKET_SECONDS });
    if (!change)
      return {
        kind,
        message,
        period,
        fix: `Look for a DELETE, an insert by hand, or a view that was away. ${rebuild}`,
      };

    const when = isoTime(change.modifiedAt);
    const fix = `${CHANGE_FIX} ${rebuild}`;
    if (kind !== 'surplus')
      return { kind, message: `${message} ${change.name} was created or changed at ${when}.`, period, fix };
    return {
      kind: 'share-changed',
      message: `Since it was changed at ${when}, ${change.name} seems to drop rows that it passed before: ${message}`,
      period: periodOf({ since: change.modifiedAt }),
      fix,
    };
  });
}

function amountOf(gap: number, unit: string): string {
  if (gap === 0) return 'rows';
  if (unit !== 'rows' && unit !== 'keys') return `${figure(gap)} in the sum of ${unit}`;
  return `${figure(gap)} ${gap === 1 ? unit.slice(0, -1) : unit}`;
}

/** For a view that joins or samples, where single rows prove nothing but a large part of them does. */
export function driftFindings({ view, source }: Feeder, plan: Plan, expected: number, actual: number): Finding[] {
  const isCount = unitOf(plan) === 'rows';
  if (!isCount || actual - expected < Math.max(0.05 * actual, 4.5 * Math.sqrt(actual), 10)) return [];
  return [
    {
      kind: 'share-changed',
      message: `Since it was changed at ${isoTime(view.modifiedAt)}, ${view.name} seems to drop rows that it passed before: it makes ${figure(expected)} rows of ${source.name} now, and ${plan.target.name} holds ${figure(actual)}.`,
      fix: CHANGE_FIX,
      period: periodOf({ since: view.modifiedAt }),
    },
  ];
}

export function throwFinding({ view, source }: Feeder, error: ServerError, period: Period | undefined): Finding {
  return {
    kind: 'view-throws',
    message: `${view.name} has the policy ignore, and has lost the blocks with the rows of ${source.name} that it throws on: ${error.message}`,
    fix: `Mend the view, then run \`viewgate backfill ${view.name}\`.`,
    period,
  };
}
