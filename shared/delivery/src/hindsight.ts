import {
  InsertLog,
  pathsBelow,
  readsMoreThanItsRows,
  startsWith,
  unlessRefused,
  type ViewPath,
} from '@viewgate/clickhouse';
import { formerKeys, recallDefinitions, viewAsOf } from './definitions.ts';
import { doubtfulResend, rootChangedSince } from './fingerprint.ts';
import { tokenOf } from './inlet.ts';
import type { Diagnosis, Finding } from './isolate/diagnose.ts';
import { type Fingerprint, facts, knows } from './journal.ts';
import type { TableDelivery } from './table-delivery.ts';

/** The clocks of a gateway and the server may differ. */
const CLOCK_SLACK_S = 300;

/**
 * The findings whose views lack the block, and so are due letters. A view that throws now may have taken the block from
 * an earlier attempt, before it or its lookup data changed, and a letter for such a row would double it on replay.
 */
export async function stillLacking(
  delivery: TableDelivery,
  before: Fingerprint,
  { refused, findings }: Diagnosis,
): Promise<readonly Finding[]> {
  const { attempt, journal, graph, entry, block } = delivery;
  if (!attempt.isRepeat) return findings;
  const doubt = (reason: string): void => {
    if (!journal.progress.forced)
      throw doubtfulResend(block, 'view-changed', `${reason}, whose letters must then be discarded`);
  };
  const { whole, partial } = await readTakers(delivery, before, findings);
  const lacking = findings.filter(({ path }) => !whole.some((taker) => startsWith(path, taker)));

  const [partly] = partial.filter((path) => lacking.some((finding) => finding.path === path));
  if (partly) doubt(`${partly.at(-1)?.name} took rows from an insert that then failed, and now throws on some`);
  if (refused.size > 0 && entry.length === 0 && rootChangedSince(before, graph))
    doubt(`${graph.root.name} was altered meanwhile, and refuses rows that it may already have`);
  for (const path of [...(refused.size > 0 ? [entry] : []), ...lacking.map((finding) => finding.path)]) {
    const altered = path.find((view) => formerKeys(view, before, journal.progress.facts).length > 0);
    if (altered && !(await alwaysThrew(delivery, before, path)))
      doubt(`${altered.name} was altered meanwhile, and throws on rows that it may already have`);
    const fickle = knows(journal, facts.moved) ? path.find(readsMoreThanItsRows) : undefined;
    if (fickle && !path.some(({ name }) => knows(journal, facts.threw(name))))
      doubt(
        `${fickle.name} looks up data that may differ between replicas, and throws here on rows that it may have taken on the other`,
      );
  }
  return lacking;
}

/** The findings' paths that the server's logs show to have taken the block: with all the views below them, or in part. */
async function readTakers(
  { clickhouse, graph, entry, block }: TableDelivery,
  before: Fingerprint,
  findings: readonly Finding[],
): Promise<{ whole: ViewPath[]; partial: ViewPath[] }> {
  const paths = findings.map(({ path }) => path);
  const since = before.time / 1000 - CLOCK_SLACK_S;
  const log = paths[0] && (await InsertLog.open(clickhouse, ['query_views_log', 'part_log'], tokenOf(block), since));
  if (!log) return { whole: [], partial: [] };
  const [outcomes = [], written] = await Promise.all([log.viewOutcomes(), log.writtenTables()]);

  const isWhole = (path: ViewPath): boolean => {
    const views = [path, ...pathsBelow(graph, path)].flat().slice(entry.length);
    const involved = outcomes.filter((outcome) => views.some(({ uuid }) => uuid === outcome.view));
    return involved.some(
      ({ insert, view }) =>
        view === path.at(-1)?.uuid && !involved.some((other) => other.insert === insert && other.hasFailed),
    );
  };
  // A part in a target that several paths write says nothing about one of them.
  const isWritten = (path: ViewPath): boolean => {
    const target = path.at(-1)?.target;
    const writers = pathsBelow(graph, entry).filter((other) => other.at(-1)?.target === target);
    return writers.length === 1 && written.includes(target?.uuid ?? '');
  };
  return { whole: paths.filter(isWhole), partial: paths.filter(isWritten) };
}

/** Whether the path throws on the block under each former definition of its views, so that no send got through it. */
async function alwaysThrew(delivery: TableDelivery, before: Fingerprint, path: ViewPath): Promise<boolean> {
  const { attempt, journal, inlet } = delivery;
  const keys = path.map((view) => formerKeys(view, before, journal.progress.facts));
  const wasSeenToFail = path.some(
    ({ name }) => knows(journal, facts.threw(name)) || knows(journal, facts.broken(name)),
  );
  const wasAlteredOnce = keys.flat().every((key) => !knows(journal, key));
  if (wasSeenToFail && wasAlteredOnce) return true;
  if (!attempt.notes) return false;

  const selects = await recallDefinitions(attempt.notes);
  let variants: ViewPath[] = [[]];
  for (const [depth, view] of path.entries()) {
    // Nothing was sent under a definition that has no note.
    const formers = keys[depth]!.filter((key) => selects.has(key)).map((key) => viewAsOf(view, key, selects.get(key)!));
    if (formers.includes(undefined)) return wasSeenToFail;
    variants = variants.flatMap((above) => [view, ...formers].map((each) => [...above, each!]));
  }
  // The first is the path as it is now.
  for (const variant of variants.slice(1)) {
    const threw = await inlet.probeApart(delivery.rowsFor(), variant).then(Boolean, unlessRefused);
    // One that cannot run now may have run then.
    if (!(threw ?? wasSeenToFail)) return false;
  }
  return true;
}
