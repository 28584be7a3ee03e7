import type { Rejection } from '@viewgate/core';
import { Spread } from './cluster/spread.ts';
import { deliverWinners } from './dedupe/winners.ts';
import { deliverTable } from './deliver-table.ts';
import { begunKey, doubtfulResend, routingOf, takeFingerprint } from './fingerprint.ts';
import { requireSound } from './isolate/diagnose.ts';
import { facts, type Journal, knows, note, type Progress, type Recalled, type RecordMiss } from './journal.ts';
import { covers } from './omissions.ts';
import { decodeMisses, type Parcel } from './parcel.ts';
import type { Attempt, TableDelivery } from './table-delivery.ts';

/** What to store with a new intent. It covers all that is known up front, so a clean block needs no further commit. */
export async function firstProgress(plan: Omit<Attempt, 'journal' | 'isRepeat'>): Promise<Progress> {
  const { pipeline, parcel } = plan;
  const draft = {
    ...readOnlyJournal({
      routing: routingOf(pipeline.stream),
      begun: {},
      facts: parcel.rejections.length === 0 ? [facts.decoded] : [],
    }),
    async save(progress: Progress): Promise<void> {
      draft.progress = progress;
    },
  };
  const spread = await Spread.of({ ...plan, journal: draft, isRepeat: false });
  await spread.settle();
  for (const table of parcel.tables) {
    await spread.each(table, async ({ delivery }) => {
      if (delivery.screenedPaths()) return;
      const { journal, clickhouse, graph } = delivery;
      const fingerprint = await takeFingerprint(clickhouse, graph);
      await journal.save({
        ...journal.progress,
        begun: { ...journal.progress.begun, [begunKey(delivery.table)]: fingerprint },
      });
    });
  }
  return draft.progress;
}

/** Throws if a view on the way cannot run at all, so that a replay leaves no intent open that it could not finish. */
export async function requireSoundEntry(plan: Omit<Attempt, 'journal' | 'isRepeat'>): Promise<void> {
  if (plan.parcel.entry.length === 0) return;
  const spread = await Spread.of({ ...plan, journal: readOnlyJournal(), isRepeat: false });
  for (const table of plan.parcel.tables)
    await spread.each(table, ({ delivery }) => requireSound(delivery, delivery.entry));
}

/** Resolves once every row is in each table that it should reach, or has an acknowledged letter. Safe to repeat. */
export async function deliver(attempt: Attempt): Promise<{ readonly duplicates: number }> {
  const { pipeline, parcel, journal } = attempt;
  if (journal.progress.routing !== routingOf(pipeline.stream) && !journal.progress.forced) {
    throw doubtfulResend(parcel.block, 'routing-changed', "the stream's table, routes or dedupe key have changed");
  }
  const recalled = groupByRecord(attempt.isRepeat ? await journal.recall() : []);
  await letterRejections(attempt, recalled);
  const spread = await Spread.of(attempt, recalled);
  await spread.settle();

  const duplicates = await deliverWinners(attempt, spread, async (tables) => {
    const delivered = [];
    for (const table of tables) delivered.push(...(await deliverShares(spread, table, table === tables.at(-1))));
    return delivered;
  });
  return { duplicates };
}

/** Gives the rows that reached the table. A share that is done is noted as such, unless the block is about to close. */
async function deliverShares(
  spread: Spread,
  table: Parcel['tables'][number],
  isLast: boolean,
): Promise<Parcel['tables']> {
  const done: TableDelivery[] = [];
  const noteDone = async (): Promise<void> => {
    for (const { journal, table } of done) await note(journal, facts.delivered(table));
  };
  await spread.letterUnplaced(table);
  try {
    await spread.each(table, async ({ delivery }) => {
      if (!knows(delivery.journal, facts.delivered(delivery.table))) await deliverTable(delivery);
      done.push(delivery);
    });
  } catch (error) {
    // While one shard is away, the others may forget their tokens.
    await noteDone();
    throw error;
  }
  if (!isLast) await noteDone();
  return done.map((delivery) => ({ rows: table.rows, list: delivery.rowsFor() }));
}

async function letterRejections({ parcel, journal }: Attempt, recalled: Recalled): Promise<void> {
  const lettered = (record: number): RecordMiss[] =>
    recalled.get(record)?.filter(({ stage }) => stage !== 'view') ?? [];
  const fresh = parcel.rejections.filter(
    ({ record, item }) => !lettered(record).some((miss) => (item === undefined ? true : covers(miss, item))),
  );
  const [first] = fresh;
  if (first && knows(journal, facts.decoded) && !journal.progress.forced) {
    throw doubtfulResend(
      parcel.block,
      'columns-changed',
      `a message that gave a row then gives none now (${first.message})`,
    );
  }
  // A record has one letter for this stage, so a new rejection must carry that letter's items along.
  const carried = [...new Set(fresh.map(({ record }) => record))].flatMap((record) =>
    lettered(record).flatMap(({ stage, items, table, error }) =>
      (stage === 'decode' ? (items ?? []) : []).map(
        (item): Rejection => ({ record, item, table, column: error.column, message: error.message }),
      ),
    ),
  );
  const all = [...fresh, ...carried].sort((a, b) => a.record - b.record || (a.item ?? -1) - (b.item ?? -1));
  if (first) await journal.write(decodeMisses({ ...parcel, rejections: all }));
  await note(journal, facts.decoded);
}

function groupByRecord(misses: readonly RecordMiss[]): Recalled {
  const byRecord = new Map<number, RecordMiss[]>();
  for (const miss of misses) byRecord.set(miss.record, [...(byRecord.get(miss.record) ?? []), miss]);
  return byRecord;
}

/** For work that only looks. */
export function readOnlyJournal(progress: Progress = { routing: '', begun: {}, facts: [] }): Journal {
  const refuse = (): Promise<never> => Promise.reject(new Error('Nothing may be written before a block is sealed'));
  return { progress, save: refuse, confirm: refuse, recall: refuse, write: refuse, withdraw: refuse };
}
