import { quoteTable, ServerError, type Table, type TableName } from '@viewgate/clickhouse';
import { type Comparison, compare } from './compare.ts';
import { refusal } from './context.ts';
import { carryOver, fillFrom, isSince, rowsLeftIn } from './fill.ts';
import { shortenedHistory } from './history.ts';
import { countOwnLetters, markLetters, otherLetters } from './letters.ts';
import { atStandstill, awaitInserts, sourceBusy } from './locks.ts';
import { isSame, nameOf, type Plan, type Target, workTable } from './plan.ts';
import type { Run } from './record.ts';
import { exchangeBack, prepareSwitch, requireAsPlanned, runInOneRequest } from './switch.ts';
import {
  attachAll,
  createFrozenCopy,
  createWorkTables,
  dropWorkTables,
  isTailEmpty,
  readTable,
  startCapture,
} from './work-tables.ts';

const PATIENCE_MS = 10_000;
const FEWEST_TRIES = 3;
/** With no more than this to catch up on, the streams wait for it. */
const ROWS_IN_A_PAUSE = 100_000;
const MOST_ROUNDS = 10;

const snapshotOf = (plan: Plan, target: Target, from: TableName): TableName =>
  isSame(from, target.old) ? workTable(plan, 'old', target) : workTable(plan, 'kept', target);

/** A writer that cannot be paused may insert in the middle of a cut or a switch, which is then done again. */
async function untilUndisturbed({ source }: Plan, attempt: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let tries = 1; !(await attempt()); tries++) {
    if (tries >= FEWEST_TRIES && Date.now() > deadline) throw sourceBusy(source.name);
  }
}

/** Afterwards every row of the source is in its snapshot or goes to the tail, and none does both. */
export async function cut(run: Run): Promise<void> {
  const { plan } = run;
  const { clickhouse } = run.context;
  await dropWorkTables(clickhouse, plan);
  await createWorkTables(clickhouse, plan).catch((error: unknown) => {
    if (!(error instanceof ServerError) || error.errorClass === 'passing') throw error;
    throw refusal(`ClickHouse does not take the new tables or view: ${error.message}`, 'Mend that, and run it again.');
  });
  await atStandstill(run, async (confirm) => {
    await run.reserveLetters();
    if (typeof plan.since === 'number') await requireNoLetters(run);
    await startCapture(clickhouse, plan);
    run.step('capturing');
    await untilUndisturbed(plan, () => trySnapshots(run));
    const atCut = await markLetters(run);
    await confirm();
    await run.save({ phase: 'filling', atCut });
  });
  run.step('cut');
}

/** False if a row came in meanwhile, which may or may not be in them. */
async function trySnapshots({ plan, context: { clickhouse } }: Run): Promise<boolean> {
  const copies = new Map<string, [copy: TableName, of: TableName]>();
  const add = (copy: TableName, of: TableName): void => void copies.set(copy.table, [copy, of]);
  if (plan.since !== 'now') add(workTable(plan, 'history'), plan.source);
  for (const target of plan.targets) {
    for (const from of [target.old, target.carry?.from ?? target.old]) add(snapshotOf(plan, target, from), from);
  }
  for (const [copy, of] of copies.values()) await createFrozenCopy(clickhouse, copy, of);
  await clickhouse.command(`TRUNCATE TABLE ${quoteTable(workTable(plan, 'tail'))}`);
  await awaitInserts(clickhouse, plan);
  await Promise.all(Array.from(copies.values(), ([copy, of]) => clickhouse.command(attachAll(copy, of))));
  return isTailEmpty(clickhouse, plan);
}

/** Nothing tells on which side of the range a letter's row falls. */
async function requireNoLetters({ plan, feeds }: Run): Promise<void> {
  for (const feed of feeds) {
    for await (const [letter] of otherLetters(plan, feed)) {
      if (!letter) continue;
      const message = `${letter.view} has open letters, whose rows a rebuild of a range could lose or count twice.`;
      throw refusal(
        message,
        'Replay or discard them first. Or swap with --no-history, replay, and then backfill the range.',
      );
    }
  }
}

/** Brings the new tables up to the cut, and compares them with the old ones as they were then. */
export async function fillHistory(run: Run, force: boolean): Promise<void> {
  const { plan } = run;
  const { clickhouse, signal } = run.context;
  if (plan.since !== 'now') await fillFrom(run, 'history', signal);
  if (!run.progress.isAligned) {
    for (const target of plan.targets) await requireAligned(run, target);
    await run.save({ isAligned: true });
  }
  const comparisons: Comparison[] = [];
  for (const target of plan.targets) {
    if (target.carry) await carryOver(run, target, snapshotOf(plan, target, target.carry.from), signal);
    const old = await readTable(clickhouse, workTable(plan, 'old', target));
    const build = await readTable(clickhouse, workTable(plan, 'build', target));
    if (!force && plan.since === undefined) await requireWholeHistory(run, target, old, build);
    comparisons.push(await compare(clickhouse, nameOf(target.destination), old, build));
  }
  if (!force) await requirePlausible(run, comparisons);
  await run.save({ comparisons });
  run.step('compared');
}

async function requireWholeHistory({ plan, context }: Run, target: Target, old: Table, build: Table): Promise<void> {
  const source = await readTable(context.clickhouse, workTable(plan, 'history'));
  const first = await shortenedHistory(context.clickhouse, { source, old, build });
  if (!first) return;
  const [kept, made] = [first.source, first.old].map((seconds) => new Date(seconds * 1000).toISOString());
  throw refusal(
    `${target.old.name} has rows from ${made}, and ${plan.source.name} only from ${kept}: a rebuild would lose the earlier ones.`,
    'Give --since TIME, from which on the source is whole, to carry them over. If they are to go, add --force.',
  );
}

/** A row that sums up a period in which the range begins would be both carried over and rebuilt. */
async function requireAligned({ context, plan }: Run, target: Target): Promise<void> {
  const column = target.carry?.timeColumn;
  if (column === undefined || typeof plan.since !== 'number') return;
  const build = await readTable(context.clickhouse, workTable(plan, 'build', target));
  const name = nameOf(target.destination);
  if (!build.columns.some((each) => each.name === column)) {
    throw refusal(`The new ${name} lacks ${column}, by which the range divides its rows.`, 'Keep that column.');
  }
  const early = await context.clickhouse.rows(
    `SELECT 1 FROM ${quoteTable(build)} WHERE NOT ${isSince(column, plan.since)} LIMIT 1`,
  );
  if (early.length === 0) return;
  const message = `Rows of the source from ${new Date(plan.since).toISOString()} on give rows of ${name} with an earlier ${column}, which would count twice.`;
  throw refusal(message, 'Give a --since at which its periods begin, such as a full hour or midnight.');
}

/** A coarser roll-up has fewer rows for a good reason, but hardly ever this few. */
const SUSPICIOUS_SHARE = 0.01;

async function requirePlausible(run: Run, comparisons: readonly Comparison[]): Promise<void> {
  const fix = 'Check the SELECT and the source. If this is what you want, add --force.';
  const isRollUp = /\bGROUP BY\b/.test(run.plan.select) || /State\(/.test(run.plan.select);
  const empty = comparisons.find(
    ({ oldRows, newRows }) => oldRows > 0 && newRows <= (isRollUp ? 0 : oldRows * SUSPICIOUS_SHARE),
  );
  if (empty)
    throw refusal(
      `The new ${empty.table} would have ${empty.newRows} rows, and the old one has ${empty.oldRows}.`,
      fix,
    );
  const letters = await countOwnLetters(run);
  if (letters > run.progress.rows / 2) {
    throw refusal(`The views fail on most of the history: ${letters} letters for ${run.progress.rows} rows.`, fix);
  }
}

/** Catches up on the tail while the streams run, and on the last of it while they wait. Then switches. */
export async function catchUpAndSwitch(run: Run): Promise<void> {
  const { plan } = run;
  const { clickhouse, signal } = run.context;
  const [tail, recent] = [workTable(plan, 'tail'), workTable(plan, 'recent')];
  for (let round = 1; run.progress.phase !== 'switched'; round++) {
    await fillFrom(run, 'recent', signal);
    await atStandstill(run, (confirm) =>
      untilUndisturbed(plan, async () => {
        // This forgets the tail's tokens, so no block may be open.
        await confirm();
        await clickhouse.command(
          `ALTER TABLE ${quoteTable(tail)} MOVE PARTITION tuple() TO TABLE ${quoteTable(recent)}`,
        );
        if (round < MOST_ROUNDS && (await rowsLeftIn(run, recent)) > Math.min(ROWS_IN_A_PAUSE, plan.batchRows * 10))
          return true;
        await fillFrom(run, 'recent');
        run.step('caught-up');
        return trySwitch(run, confirm);
      }),
    );
  }
  run.step('switched');
}

/** False if a row came in meanwhile, which may have gone to the old target or to the new one. */
async function trySwitch(run: Run, confirm: () => Promise<void>): Promise<boolean> {
  const { plan } = run;
  const { clickhouse } = run.context;
  if (run.progress.phase === 'filling') await requireAsPlanned(clickhouse, plan);
  await run.save({ phase: 'switching' });
  run.step('switching');
  const statements = await prepareSwitch(clickhouse, plan);
  await confirm();
  if (!(await isTailEmpty(clickhouse, plan))) return false;
  await runInOneRequest(clickhouse, statements).catch(async (error: unknown) => {
    if (error instanceof ServerError) await exchangeBack(clickhouse, plan);
    throw error;
  });
  run.step('exchanged');
  const atSwitch = await markLetters(run);
  if (!(await isTailEmpty(clickhouse, plan))) return false;
  await run.save({ phase: 'switched', atSwitch });
  return true;
}
