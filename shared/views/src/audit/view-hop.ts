import { dataErrorOf, quoteName, replaceTable, ServerError, type Table } from '@viewgate/clickhouse';
import { policyOf, type StreamConfig } from '@viewgate/core';
import type { Pipeline } from '@viewgate/delivery';
import type { StoredLetter } from '@viewgate/letters';
import { BUCKET_SECONDS, type Bucket, compare, type Rerun, unitOf } from './compare.ts';
import { type Confirmation, confirm, type Reading } from './confirm.ts';
import { departureFindings, driftFindings, throwFinding } from './findings.ts';
import type { Flow, Mark } from './flow.ts';
import { type Finding, isoTime, nowInSeconds, type Outcome, periodOf, type Window } from './hop.ts';
import { type LetteredRows, stageLetters, storedRows } from './lettered-rows.ts';
import { type Plan, planOf } from './plan.ts';
import { excuseFor, type Scope, scopeOf } from './scope.ts';
import type { Scratch } from './scratch.ts';
import { judgeShare, readSlices } from './shares.ts';
import type { Survey } from './survey.ts';
import { pooled } from './trend.ts';
import { type Feeder, readsClock } from './view-traits.ts';

/** What the hops of one audit share. */
export interface Inquiry {
  readonly stream: StreamConfig;
  readonly survey: Survey;
  readonly flow: Flow;
  /** In the order of the flow's books. */
  readonly pipelines: readonly Pipeline[];
  /** Those of the letters whose rows are on this server. */
  ownOf(letters: readonly StoredLetter[]): StoredLetter[];
  /** The tables that an earlier hop found to lack rows, which the views on them did see. */
  readonly damaged: ReadonlySet<string>;
}

interface Comparison extends Reading {
  readonly plan: Plan;
  readonly lettered: ReadonlyMap<Feeder, LetteredRows>;
  readonly error?: ServerError;
}

/** Compares one target with the sum of its views' SELECTs over their sources' stored rows. */
export class TargetAudit {
  private scope!: Scope;
  private readonly staged = new Map<string, LetteredRows>();
  /** The views that are younger than some rows, which an earlier SELECT may have written. */
  private readonly changed: readonly Feeder[];

  constructor(
    private readonly inquiry: Inquiry,
    private readonly scratch: Scratch,
    private readonly target: Table,
    private readonly feeders: readonly Feeder[],
    private readonly window: Window,
  ) {
    this.changed = feeders.filter((feeder) => inquiry.survey.isYoungerThanItsRows(feeder));
  }

  /** By view. */
  async run(): Promise<Map<string, Outcome>> {
    const { inquiry, target, feeders } = this;
    this.scope = await scopeOf(this.scratch.clickhouse, planOf(target, feeders), feeders, this.window);
    const { excuses } = this.scope;
    const [stranger] = inquiry.survey.strangersOf(target);
    if (stranger) excuses.surplus = `${stranger} writes to it too`;
    const damaged = feeders.find(({ source }) => inquiry.damaged.has(source.name));
    if (damaged) excuses.surplus = `${damaged.source.name} has lost or changed rows itself`;

    let result = await this.confirmed(true);
    // A backfill may have delivered what was discarded.
    if (result.kind === 'disagrees' && [...this.staged.values()].some(({ rows }) => rows > 0)) {
      const without = await this.confirmed(false);
      if (without.kind === 'agrees' && !without.reading.error) result = without;
    }
    const outcomes = new Map<string, Outcome>();
    for (const feeder of feeders) outcomes.set(feeder.view.name, await this.outcomeFor(feeder, result));
    return outcomes;
  }

  private async confirmed(withDiscarded: boolean): Promise<Confirmation<Comparison>> {
    const { flow } = this.inquiry;
    const read = (mark: Mark, isRepeat: boolean): Promise<Comparison> => this.read(mark, withDiscarded, isRepeat);
    return confirm(flow, await flow.mark(), read, (bucket) => !this.excuse(bucket));
  }

  /** A first throw may be a bad row whose letter is on its way. After that, the outputs that throw are left out. */
  private async read(mark: Mark, withDiscarded: boolean, isRepeat: boolean): Promise<Comparison> {
    const { scope, target, feeders } = this;
    const { clickhouse } = this.scratch;
    const lettered = new Map<Feeder, LetteredRows>();
    for (const feeder of feeders) lettered.set(feeder, await this.letteredRows(feeder, mark, withDiscarded));
    const reruns = feeders.map((feeder): Rerun => {
      const rows = storedRows(feeder, scope.conditions.get(feeder) ?? '1', lettered.get(feeder)?.copies ?? []);
      return { feeder, select: replaceTable(feeder.view.select, feeder.view.source, rows) };
    });
    const attempt = async (plan: Plan): Promise<Comparison> => {
      let buckets: Bucket[] | undefined;
      const error = await dataErrorOf(
        compare(clickhouse, plan, reruns, scope.window).then((found) => (buckets = found)),
      );
      return { plan, lettered, buckets, error };
    };

    const whole = await attempt(planOf(target, feeders));
    if (!whole.error || !isRepeat) return whole;
    const throwing: string[] = [];
    for (const { name, type } of whole.plan.columns) {
      for (const { select } of reruns.filter(({ feeder }) => feeder.outputs.has(name))) {
        const probe = `SELECT sum(ignore(CAST(${quoteName(name)} AS ${type}))) FROM (${select})`;
        if (await dataErrorOf(clickhouse.rows(probe))) throwing.push(name);
      }
    }
    // The sources are cut by the time column, so the target must be too.
    const plan = planOf(target, feeders, throwing);
    const isNarrower = throwing.length > 0 && plan.time?.sql === whole.plan.time?.sql;
    return isNarrower ? { ...(await attempt(plan)), error: whole.error } : whole;
  }

  private async letteredRows(feeder: Feeder, mark: Mark, withDiscarded: boolean): Promise<LetteredRows> {
    const { pipelines, survey, ownOf } = this.inquiry;
    const piles = mark.letters.map(({ undelivered, discarded }, at) => ({
      pipeline: pipelines[at] as Pipeline,
      letters: ownOf(undelivered).filter(
        ({ stage, view, id }) => stage === 'view' && view === feeder.view.name && (withDiscarded || !discarded.has(id)),
      ),
    }));
    const key = JSON.stringify([
      feeder.view.name,
      piles.map(({ letters }) => letters.map(({ id, items }) => [id, items])),
    ]);
    const rows = this.staged.get(key) ?? (await stageLetters(this.scratch, survey, feeder, piles));
    this.staged.set(key, rows);
    if (mark.letters.some(({ isPartial }) => isPartial))
      this.scope.excuses.missing = 'there are too many letters to account for';
    if (!rows.isExact)
      this.scope.excuses.missing = `the rows of its letters cannot be told among those of ${feeder.source.name}`;
    return rows;
  }

  /** A change of a view is a finding while it lies in the window, if rows went missing by it or no longer pass. */
  private excuse({ departure, start }: Bucket): string | undefined {
    if (departure === '') return undefined;
    const change = this.changeBehind(start)?.view;
    const isPast = change && (departure === 'different' || change.modifiedAt < this.window.since);
    const ofChange = isPast ? `${change.name} was changed at ${isoTime(change.modifiedAt)}` : undefined;
    return excuseFor(this.scope.excuses, departure) ?? ofChange;
  }

  /** A row dated after a change came after it, unless its date is still to come. */
  private changeBehind(start: number): Feeder | undefined {
    const latest = this.changed.toSorted((a, b) => b.view.modifiedAt - a.view.modifiedAt);
    return latest.find(({ view }) => start <= view.modifiedAt + BUCKET_SECONDS || start > nowInSeconds());
  }

  private async outcomeFor(feeder: Feeder, result: Confirmation<Comparison>): Promise<Outcome> {
    const { plan, buckets, error, lettered } = result.reading;
    const { target, scope } = this;
    const excused = new Set(buckets?.flatMap((bucket) => this.excuse(bucket) ?? []));
    const reasons = Array.from(
      excused,
      (excuse) => `${target.name} differs from what its source gives now, but ${excuse}.`,
    );
    if (result.kind === 'unsettled') reasons.push(`A difference could not be confirmed: ${result.reason}.`);
    if (buckets?.length === 0) reasons.push(plan.time ? 'There are no rows in the window.' : 'There are no rows.');
    const isJudged = reasons.length === 0 && buckets !== undefined;
    if (plan.skipped.length > 0)
      reasons.push(`These columns cannot be computed again, and are not compared: ${plan.skipped.join(', ')}.`);
    if (error) reasons.push(`The SELECT throws on stored rows that have no letter: ${error.message}`);

    const findings: Finding[] = [];
    if (result.kind === 'disagrees') {
      const blame = (bucket: Bucket): Feeder | undefined => this.changeBehind(bucket.start);
      const own = result.buckets.filter((bucket) => !blame(bucket) || this.changed.includes(feeder));
      findings.push(...departureFindings(plan, feeder, this.feeders, own, own.map(blame).find(Boolean)?.view));
    }
    const { stream, survey } = this.inquiry;
    const ignores = survey.streams[0]?.graphs.some(
      ({ root }) => policyOf(stream, root.name, feeder.view.name) === 'ignore',
    );
    if (result.kind === 'throws' && error && ignores && !this.changed.includes(feeder)) {
      findings.push(throwFinding(feeder, error, plan.time && periodOf(scope.window)));
    }
    const total = (side: 'expected' | 'actual'): number | undefined =>
      buckets?.reduce((sum, bucket) => sum + bucket[side], 0);
    const isJustChanged = this.changed.includes(feeder) && feeder.view.modifiedAt >= this.window.since;
    if (isJustChanged && scope.excuses.either && !scope.excuses.surplus && !readsClock(feeder)) {
      findings.push(...driftFindings(feeder, plan, total('expected') ?? 0, total('actual') ?? 0));
    }
    const shared = await this.shareOf(feeder, lettered.get(feeder)?.copies ?? []);
    return {
      findings: [...findings, ...shared.findings],
      judged: isJudged || findings.length > 0,
      reasons: [...reasons, ...shared.reasons],
      window: plan.time && periodOf(scope.window),
      unit: unitOf(plan),
      expected: total('expected'),
      actual: total('actual'),
      lettered: lettered.get(feeder)?.rows,
      share: shared.share,
    };
  }

  private async shareOf(
    feeder: Feeder,
    lettered: readonly string[],
  ): Promise<Pick<Outcome, 'findings' | 'reasons' | 'share'>> {
    const least = this.inquiry.stream.views[feeder.view.name]?.min_pass;
    const unknown = (reason: string): Pick<Outcome, 'findings' | 'reasons'> => ({
      findings: [],
      reasons: least === undefined ? [] : [`min_pass cannot be checked: ${reason}.`],
    });
    if (readsClock(feeder)) return unknown('the filter reads the clock');
    const read = async (): Promise<Pick<Outcome, 'findings' | 'reasons' | 'share'>> => {
      const slices = await readSlices(this.scratch.clickhouse, feeder, this.window, lettered);
      if (slices.length === 0) return unknown('no rows can be counted');
      return { findings: judgeShare(feeder, slices, this.window, least), reasons: [], share: pooled(slices).share };
    };
    try {
      // A block may land between the count of the source and that of the view.
      const first = await read();
      return first.findings.length > 0 ? await read() : first;
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      return { findings: [], reasons: [`The share of rows passed cannot be counted: ${error.message}`] };
    }
  }
}
