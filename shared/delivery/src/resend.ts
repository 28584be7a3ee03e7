import { findPath, namesOf, type ServerError, startsWith, type ViewPath } from '@viewgate/clickhouse';
import { Fault, type LetterError, type RowList } from '@viewgate/core';
import { doubtfulResend } from './fingerprint.ts';
import { failuresAt } from './isolate/diagnose.ts';
import type { Failures } from './isolate/find-bad-rows.ts';
import { facts, knows, note } from './journal.ts';
import { keepRows, sameRows } from './row-lists.ts';
import { rowsThatWouldSpill } from './spills.ts';
import type { TableDelivery } from './table-delivery.ts';

/** How often the server may do other than the probes foretold before the attempt is given up. */
export const MOST_SURPRISES = 3;

/** A failing view that still lacks the block, and the rows that its letters leave for it. */
interface Waiting {
  readonly path: ViewPath;
  readonly rows: RowList;
}

/**
 * Sends the block again for each failing view, without its lettered rows. Views that have the token skip the send. The
 * view with the fewest letters goes first, so that every other one that is waiting still finds a bad row in it.
 */
export async function resendToFailingViews(delivery: TableDelivery): Promise<void> {
  const { inlet, journal, table, omissions } = delivery;
  let lastError: ServerError | undefined;
  for (let surprises = 0, isFirst = true; surprises <= MOST_SURPRISES; isFirst = false) {
    const waiting = await waitingViews(delivery);
    const [next] = waiting;
    if (!next) return;

    const spilling = await rowsThatWouldSpill(
      delivery,
      next.rows,
      waiting.map(({ path }) => path),
    );
    if (spilling.size > 0) {
      await letterMore(delivery, next.path, spilling);
      continue;
    }

    // The usual case: one send leaves out every bad row, and its success is all the proof that is needed.
    const isOnlySend =
      waiting.length === omissions.viewPaths.length && waiting.every(({ rows }) => sameRows(rows, next.rows));
    if (isOnlySend && isFirst) {
      lastError = await inlet.insert(next.rows);
      if (!lastError) return;
    }

    const failing = next.rows.length > 0 ? await inlet.failingPaths(next.rows) : [];
    const takers = waiting.filter(({ path }) => !failing.some((other) => startsWith(path, other)));
    for (const taker of takers.toSorted((a, b) => a.path.length - b.path.length))
      await realign(delivery, taker.path, next);

    const isUnaccounted = (path: ViewPath): boolean =>
      delivery.policyAt(path) !== 'ignore' &&
      takers.some((taker) => startsWith(path, taker.path)) &&
      !waiting.some((other) => other.path.length === path.length && startsWith(other.path, path));
    const newlyFailing = takers.includes(next) ? failing.find(isUnaccounted) : next.path;
    if (newlyFailing) {
      const more = await failuresAt(delivery, next.rows, newlyFailing);
      if (more.size === 0) surprises++;
      await letterMore(delivery, newlyFailing, more);
      continue;
    }

    const isSent = failing.length > 0 ? await sendPast(delivery, next.rows, failing) : !(await inlet.insert(next.rows));
    if (isSent) await note(journal, ...takers.map(({ path }) => facts.served(table, namesOf(path))));
    else surprises++;
  }
  throw unreproducible(delivery, lastError);
}

/** False unless just these paths missed the send. */
async function sendPast({ inlet }: TableDelivery, rows: RowList, failing: readonly ViewPath[]): Promise<boolean> {
  if ((await inlet.insertPast(rows, failing)) === 'unexpected') return false;
  // Another query's error can stand in for that of a view whose joined table was mended, and which took the rows.
  for (const path of failing) if (!(await inlet.probe(rows, path))) return false;
  return true;
}

function letterMore({ omissions }: TableDelivery, path: ViewPath, more: Failures): Promise<void> {
  return omissions.setView(namesOf(path), new Map([...omissions.ofView(namesOf(path)), ...more]));
}

async function waitingViews(delivery: TableDelivery): Promise<Waiting[]> {
  const { omissions, graph, journal, table } = delivery;
  const waiting: Waiting[] = [];
  for (const names of omissions.viewPaths.sort()) {
    const path = findPath(graph, names);
    if (!path || knows(journal, facts.served(table, names))) continue;
    // A row that has a letter further up will reach this view when that letter is replayed.
    const above = names.slice(0, -1).map((_, depth) => omissions.ofView(names.slice(0, depth + 1)));
    const own = omissions.ofView(names);
    if (above.some(({ size }) => size > 0)) {
      await omissions.setView(names, new Map([...own].filter(([row]) => !above.some((failures) => failures.has(row)))));
    }
    waiting.push({ path, rows: delivery.rowsFor(path) });
  }
  return waiting.sort((a, b) => b.rows.length - a.rows.length);
}

/** A view that was mended meanwhile takes a send meant for another, so its letters must be for what that send lacks. */
async function realign(delivery: TableDelivery, path: ViewPath, send: Waiting): Promise<void> {
  if (sameRows(delivery.rowsFor(path), send.rows)) return;
  const offered = delivery.rowsFor(path.slice(0, -1));
  const sent = new Set(send.rows);
  const missing = keepRows(offered, (row) => !sent.has(row));
  if (offered.length - missing.length < sent.size && !delivery.journal.progress.forced) {
    const reason = `${path.at(-1)?.name} and the view above it were mended while it was open`;
    throw doubtfulResend(delivery.block, 'view-changed', reason);
  }
  const error: LetterError = {
    message: `This view was mended while the block was open, and took it without the rows that ${send.path.at(-1)?.name} refused. Replay this letter as it is.`,
  };
  await delivery.omissions.setView(namesOf(path), new Map(Array.from(missing, (row) => [row, error])));
}

export function unreproducible({ table }: TableDelivery, error: ServerError | undefined): Fault {
  return new Fault(
    'setup',
    'error-unreproducible',
    `An insert into ${table} fails otherwise than probes of the same rows do, so the rows at fault cannot be named${error ? `: ${error.message}` : '.'}`,
    'Look for a view that throws by chance or by the clock. The block is tried again by itself.',
  );
}
