import { backoffMs, Fault, newBlockId, pause } from '@viewgate/core';
import type { KafkaClient } from '@viewgate/kafka';
import { type LetterFilter, type LetterStore, Notes, type StoredLetter } from '@viewgate/letters';
import { readLedgerHorizon } from '../dedupe/horizon.ts';
import { deliver, firstProgress, requireSoundEntry } from '../deliver.ts';
import type { Layout, Pipeline } from '../pipeline.ts';
import { type Batch, batchesOf, decodeBatch, type Entry, entryOf, goTogether } from './batch.ts';
import { withLetterLock } from './lock.ts';
import { type Mends, mendLetters, unpackBatches } from './prepare-letters.ts';
import {
  intentNote,
  progressNote,
  type ReplayIntent,
  ReplayJournal,
  type ReplayLog,
  type ReplayProgress,
} from './replay-journal.ts';
import { layoutFor, withTables } from './row-letters.ts';
import { settledLetters } from './settled-letters.ts';

export interface ReplayContext {
  readonly kafka: KafkaClient;
  readonly store: LetterStore;
  readonly pipeline: Pipeline;
  readonly exclusively: NonNullable<ReplayLog['exclusively']>;
}

export interface ReplayOptions {
  readonly filter: LetterFilter;
  readonly mends?: Mends;
  readonly lettersPerSecond?: number;
  /** Go on even where that is not provably exact. */
  readonly resend?: boolean;
  /** Give up an interrupted replay, and leave its letters open although some of their rows may be written. */
  readonly skip?: boolean;
  /** Stops between batches. */
  readonly signal?: AbortSignal;
  onProgress?(summary: Readonly<ReplaySummary>): void;
}

export interface ReplaySummary {
  replayed: number;
  /** Still open, with the new error. */
  failed: number;
  /** Written for views further down. */
  newLetters: number;
  /** Left alone because their block is still being delivered. */
  unsettled: number;
  /** Left alone because their view or their shard no longer exists. */
  orphaned: number;
  /** Left alone because the dedupe ledger has forgotten the keys of their time. */
  expired: number;
  /** Rows of replayed letters that were dropped, since their key had arrived meanwhile. */
  duplicates: number;
}

export function emptySummary(): ReplaySummary {
  return { replayed: 0, failed: 0, newLetters: 0, unsettled: 0, orphaned: 0, expired: 0, duplicates: 0 };
}

/** About a minute of backing off. After that the intent stays open, and the next replay finishes it. */
const MOST_RETRIES = 16;

/** Each batch's letters and token are stored before its insert, so twice, twice at once or after a crash, a row counts once. */
export function replay(context: ReplayContext, options: ReplayOptions): Promise<ReplaySummary> {
  const { kafka, store, pipeline, exclusively } = context;
  const { stream, config, report } = pipeline;
  return withLetterLock(kafka, config, stream, async (lock) => {
    const log: ReplayLog = { group: stream.group, store, notes: new Notes(store.topic), lock, report, exclusively };
    const summary = emptySummary();
    await finishOpenReplay(pipeline, log, summary, options);
    if (options.mends) await mendLetters(context, options.mends);

    const started = performance.now();
    let taken = 0;
    for await (const batch of replayBatches(context, options, summary, true)) {
      await pause(
        started + (1000 * taken) / (options.lettersPerSecond ?? Number.POSITIVE_INFINITY) - performance.now(),
        options.signal,
      );
      if (options.signal?.aborted) break;
      taken += batch.letters.length;
      await replayBatch(pipeline, log, batch, summary);
      options.onProgress?.(summary);
    }
    return summary;
  });
}

/** The letters that a replay takes. Those that hold a whole record batch become one letter a record first, if allowed. */
export async function* replayBatches(
  context: ReplayContext,
  { filter, lettersPerSecond, resend }: ReplayOptions,
  summary: ReplaySummary,
  mayUnpack: boolean,
): AsyncGenerator<Batch> {
  const { pipeline } = context;
  let layout = await pipeline.readLayout();
  const packed: StoredLetter[] = [];
  const horizon = resend ? undefined : await readLedgerHorizon(new Notes(context.store.topic), pipeline.stream);
  let last: { letter: StoredLetter; layout: Layout; entry: Entry | undefined } | undefined;
  const place = (letter: StoredLetter): Entry | undefined => {
    if (letter.batch) {
      packed.push(letter);
      return undefined;
    }
    if (letter.stage !== 'view' && horizon !== undefined && letter.timestamp <= horizon) {
      summary.expired++;
      return undefined;
    }
    const isAsLast = last?.layout === layout && goTogether(letter, last.letter);
    const entry = isAsLast ? last?.entry : entryOf(letter, layout);
    if (!isAsLast) last = { letter, layout, entry };
    if (!entry) summary.orphaned++;
    return entry;
  };
  async function* pages(wanted: LetterFilter): AsyncGenerator<StoredLetter[]> {
    const settled = settledLetters({ ...context, stream: pipeline.stream }, wanted, () => summary.unsettled++);
    for await (const page of settled) {
      layout = await withTables(pipeline, layout, new Set(page.flatMap(({ row, table }) => (row && table) || [])));
      yield page;
    }
  }

  yield* oneAhead(batchesOf(pages(filter), place, lettersPerSecond));
  const { ids, unreadable } = mayUnpack
    ? await unpackBatches(context, packed)
    : { ids: new Set<string>(), unreadable: packed.length };
  summary.failed += unreadable;
  if (ids.size > 0) yield* batchesOf(pages({ ids }), place, lettersPerSecond);
}

/** Reads the next batch while the servers work on this one. */
async function* oneAhead(batches: AsyncGenerator<Batch>): AsyncGenerator<Batch> {
  try {
    for (let next = await batches.next(); !next.done; ) {
      const coming = batches.next();
      // Its failure is thrown in its turn, if that comes.
      coming.catch(() => undefined);
      yield next.value;
      next = await coming;
    }
  } finally {
    await batches.return(undefined);
  }
}

/** Seal, deliver, close. `open` is the journal of a batch that an earlier process sealed. */
async function replayBatch(
  pipeline: Pipeline,
  log: ReplayLog,
  batch: Batch,
  summary: ReplaySummary,
  open?: { readonly block: string; readonly journal: ReplayJournal; readonly isDelivered: boolean },
): Promise<void> {
  const block = open?.block ?? newBlockId();
  const letters = batch.letters.length;
  let journal = open?.journal;
  if (open?.isDelivered) await journal?.recall();

  for (let failures = 0; !open?.isDelivered; failures++) {
    const layout = await layoutFor(pipeline, batch.entry);
    const { parcel, decoded } = await decodeBatch(block, batch, pipeline, layout);
    try {
      const isRepeat = journal !== undefined;
      if (!journal) await requireSoundEntry({ pipeline, layout, parcel });
      journal ??= await seal(log, block, batch, await firstProgress({ pipeline, layout, parcel }));
      const { duplicates } = await deliver({
        pipeline,
        layout,
        parcel,
        journal,
        isRepeat,
        notes: log.notes,
        exclusively: log.exclusively,
      });
      await journal.save(journal.progress, true);
      summary.duplicates += duplicates;
      log.report({ event: 'replay-delivered', block, letters });
      break;
    } catch (error) {
      const mayPass = error instanceof Fault && error.kind === 'passing' && error.code !== 'fenced';
      if (!mayPass || failures === MOST_RETRIES) throw error;
      await pause(backoffMs(failures));
    } finally {
      decoded.release();
    }
  }

  const replayed = batch.letters.filter((_, record) => !journal?.failedAgain.has(record));
  await log.store.close(replayed, 'replayed');
  log.report({ event: 'replay-closed', block, letters });
  await log.lock.confirm();
  await log.notes.remove(intentNote(log.group), progressNote(log.group));
  summary.replayed += replayed.length;
  summary.failed += letters - replayed.length;
  summary.newLetters += journal?.newLetters.size ?? 0;
}

async function seal(
  log: ReplayLog,
  block: string,
  batch: Batch,
  progress: ReplayProgress['progress'],
): Promise<ReplayJournal> {
  const intent: ReplayIntent = {
    block,
    time: Date.now(),
    entry: batch.entry,
    ids: batch.letters.map(({ id }) => id),
    items: batch.letters.map(({ items }) => items ?? null),
  };
  const journal = new ReplayJournal(log, intent, batch, progress);
  // The intent comes last, so that one that is found always has its progress.
  await journal.save(progress);
  await log.notes.put(intentNote(log.group), intent);
  log.report({ event: 'replay-sealed', block, letters: intent.ids.length });
  return journal;
}

export async function readOpenReplay(
  notes: Notes,
  group: string,
): Promise<(ReplayIntent & ReplayProgress) | undefined> {
  const found = await notes.read<ReplayIntent & ReplayProgress>(`replay:${group}:`);
  const intent = found.get(intentNote(group));
  return intent && { ...intent, ...found.get(progressNote(group)) };
}

async function finishOpenReplay(
  pipeline: Pipeline,
  log: ReplayLog,
  summary: ReplaySummary,
  { resend, skip }: ReplayOptions,
): Promise<void> {
  const open = await readOpenReplay(log.notes, log.group);
  if (!open) return;
  if (skip && !open.isDelivered) return log.notes.remove(intentNote(log.group), progressNote(log.group));
  const items = new Map(open.ids.map((id, index) => [id, open.items[index]]));
  const found = new Map<string, StoredLetter>();
  for await (const page of log.store.open({ ids: (id) => items.has(id) })) {
    for (const letter of page) found.set(letter.id, { ...letter, items: items.get(letter.id)?.slice() });
  }
  const batch = { entry: open.entry, letters: open.ids.flatMap((id) => found.get(id) ?? []) };
  const journal = new ReplayJournal(log, open, batch, { ...open.progress, forced: open.progress.forced || resend });
  await replayBatch(pipeline, log, batch, summary, {
    block: open.block,
    journal,
    isDelivered: open.isDelivered ?? false,
  }).catch((error: unknown) => {
    if (!(error instanceof Fault) || error.kind === 'passing') throw error;
    const ways = error.kind === 'judgement' ? '`--resend` finishes it anyway, and' : `${error.fix} Or`;
    const fix = `${ways} \`--skip\` gives it up and leaves its letters open. Either may count a row twice.`;
    throw new Fault(error.kind, error.code, `An interrupted replay cannot be finished. ${error.message}`, fix);
  });
}
