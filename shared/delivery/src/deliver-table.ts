import { findPath, namesOf, pathsBelow, ServerError } from '@viewgate/clickhouse';
import { Fault, messageOf } from '@viewgate/core';
import { keepDefinitions, newDefinitions } from './definitions.ts';
import { begunKey, requireExactResend, takeFingerprint } from './fingerprint.ts';
import { stillLacking } from './hindsight.ts';
import { deliverInPieces } from './in-pieces.ts';
import { type Diagnosis, diagnose, type Focus, topmostFailing } from './isolate/diagnose.ts';
import { type Fingerprint, facts, knows, note } from './journal.ts';
import { restoreLostParts } from './lost-parts.ts';
import { applyPolicies, haltOn, reportIgnored } from './policies.ts';
import { MOST_SURPRISES, resendToFailingViews, unreproducible } from './resend.ts';
import type { TableDelivery } from './table-delivery.ts';

/** After a data error an unknown subset of the tables has the block, so every write here uses the same token. */
export async function deliverTable(delivery: TableDelivery): Promise<void> {
  const { attempt, graph } = delivery;
  try {
    const before = await begin(delivery);
    if (!delivery.canResend && graph.views.length > 0) return await deliverInPieces(delivery);
    if (attempt.notes) await keepDefinitions(attempt.notes, graph);
    await fillTables(delivery, before);
    if (attempt.isRepeat && delivery.canResend) await restoreLostParts(delivery, before);
  } catch (error) {
    const mayBeAView = error instanceof Fault && (error.code === 'view-broken' || error.code === 'clickhouse-refused');
    throw (mayBeAView && (await findBrokenView(delivery))) || error;
  }
}

/** Before a table's first insert, screens its rows; before any later attempt's, checks that the token still holds. */
async function begin(delivery: TableDelivery): Promise<Fingerprint> {
  const { journal, graph, clickhouse, block, attempt } = delivery;
  const key = begunKey(delivery.table);
  const before = journal.progress.begun[key];
  if (before) {
    if (!attempt.isRepeat || !delivery.canResend) return before;
    await delivery.fence.shutOutEarlierAttempts(clickhouse, ...newDefinitions(before, graph));
    if (!journal.progress.forced)
      requireExactResend(block, graph, before, await takeFingerprint(clickhouse, graph), journal.progress.facts);
    return before;
  }
  const paths = delivery.screenedPaths() ?? [];
  await applyPolicies(delivery, await diagnose(delivery, delivery.rowsFor(), { paths }));
  const fingerprint = await takeFingerprint(clickhouse, graph);
  await journal.save({ ...journal.progress, begun: { ...journal.progress.begun, [key]: fingerprint } });
  return fingerprint;
}

async function fillTables(delivery: TableDelivery, before: Fingerprint): Promise<void> {
  const { journal, table, omissions } = delivery;
  if (!knows(journal, facts.lettered(table))) {
    const diagnosis = await fillHealthyViews(delivery, before);
    // A view that was mended since an earlier attempt has now had all its rows. Letters that are still due stay as
    // they are: a tombstone that arrives late, from a frozen member, would erase one that was written again.
    const failing = new Set(diagnosis?.findings.map(({ path }) => JSON.stringify(namesOf(path))));
    for (const path of omissions.viewPaths)
      if (!failing.has(JSON.stringify(path))) await omissions.setView(path, new Map());
    if (!diagnosis) return;
    reportIgnored(delivery, diagnosis);
    for (const { path, failures } of diagnosis.findings) await omissions.setView(namesOf(path), failures);
    await note(journal, facts.lettered(table));
  }
  await resendToFailingViews(delivery);
}

/** Gets the whole block into the table and every view that takes it. Returns what is wrong with the others, if any. */
async function fillHealthyViews(delivery: TableDelivery, before: Fingerprint): Promise<Diagnosis | undefined> {
  const { inlet, graph, table, entry } = delivery;
  const { suspicions } = delivery.pipeline;
  // While views keep failing, a plain insert would only fail too.
  const suspects = entry.length > 0 ? [] : suspicions.failingBelow(table).map((names) => findPath(graph, names));
  let focus: Focus | undefined = { paths: suspects.filter((path) => path !== undefined), trustsEntry: true };
  let lastError: ServerError | undefined;

  for (let surprises = 0; surprises <= MOST_SURPRISES; surprises++, focus = undefined) {
    const diagnosis = await diagnose(delivery, delivery.rowsFor(), focus);
    haltOn(delivery, diagnosis);
    const findings = await stillLacking(delivery, before, diagnosis);
    await note(delivery.journal, ...findings.map(({ path }) => facts.threw(path.at(-1)?.name ?? '')));
    await delivery.omissions.reject(diagnosis.refused);
    const failing = topmostFailing(diagnosis);
    suspicions.setFailing(table, failing.map(namesOf));
    if (failing.length === 0) {
      lastError = await inlet.insert(delivery.rowsFor());
      if (!lastError) return undefined;
      continue;
    }
    const outcome = await inlet.insertPast(delivery.rowsFor(), failing);
    // Where no log tells whose errors they were, two full diagnoses have to do.
    const isExpected = outcome === 'as-expected' || (outcome === 'unattributed' && surprises >= 2);
    if (isExpected && (await stillFails(delivery, diagnosis))) return { ...diagnosis, findings };
  }
  throw unreproducible(delivery, lastError);
}

/** A dictionary or a joined table may have been mended since the probes, and then the view has just taken every row. */
async function stillFails({ inlet }: TableDelivery, { findings }: Diagnosis): Promise<boolean> {
  for (const { path, failures } of findings) {
    const [row = 0, error] = failures.entries().next().value ?? [];
    const rows = error?.scope === 'set' ? Uint32Array.from(failures.keys()).sort() : Uint32Array.of(row);
    if (!(await inlet.probe(rows, path))) return false;
  }
  return true;
}

/** The server often fails to name a view that cannot run at all. Such a view lacks the block, so it is safe to alter. */
async function findBrokenView(delivery: TableDelivery): Promise<Fault | undefined> {
  for (const path of [[], ...pathsBelow(delivery.graph)]) {
    const error = await delivery.inlet.probe(new Uint32Array(), path).catch((thrown: unknown) => thrown);
    if (!error) continue;
    const name = path.at(-1)?.name;
    if (!name || !(error instanceof ServerError) || error.errorClass === 'passing') return undefined;
    await note(delivery.journal, facts.broken(name));
    const message = `The view ${name} fails even when it is given no rows: ${messageOf(error)}`;
    return new Fault('setup', 'view-broken', message, 'Mend the view, or what it reads; the stream resumes by itself.');
  }
  return undefined;
}
