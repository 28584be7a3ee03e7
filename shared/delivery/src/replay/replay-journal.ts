import { type Letter, type Report, shortHash } from '@viewgate/core';
import type { Generation } from '@viewgate/kafka';
import { causeKey, type LetterStore, letterFromJson, letterId, type Notes, type StoredLetter } from '@viewgate/letters';
import type { Journal, Progress, RecordMiss } from '../journal.ts';
import { writeLetters } from '../letter-writer.ts';
import type { Attempt } from '../table-delivery.ts';
import type { Batch, Entry } from './batch.ts';

/** Stored before a replay's first insert, and removed after its letters are closed. */
export interface ReplayIntent {
  readonly block: string;
  readonly time: number;
  readonly entry: Entry;
  readonly ids: readonly string[];
  /** Each letter's items as they were, since one that fails again is rewritten with fewer. */
  readonly items: readonly (readonly number[] | null)[];
}

/** The progress is a note of its own, so that saving it does not write every id again. */
export interface ReplayProgress {
  readonly block: string;
  readonly progress: Progress;
  /** Everything is written, and only closing the letters is left. */
  readonly isDelivered?: boolean;
}

export const intentNote = (group: string): string => `replay:${group}:intent`;
export const progressNote = (group: string): string => `replay:${group}:progress`;

export interface ReplayLog {
  readonly group: string;
  readonly store: LetterStore;
  readonly notes: Notes;
  readonly lock: Generation;
  readonly exclusively: Attempt['exclusively'];
  readonly report: Report;
}

/** A row that fails where it enters rewrites its own letter, which stays open. One that fails further down gets a new one. */
export class ReplayJournal implements Journal {
  /** The items of each letter that failed again, by its place in the batch; undefined for all of them. */
  readonly failedAgain = new Map<number, readonly number[] | undefined>();
  readonly newLetters = new Set<string>();

  constructor(
    private readonly log: ReplayLog,
    private readonly intent: Pick<ReplayIntent, 'block' | 'time'>,
    private readonly batch: Batch,
    public progress: Progress,
  ) {}

  async save(progress: Progress, isDelivered = false): Promise<void> {
    const { block } = this.intent;
    await this.confirm();
    await this.log.notes.put(progressNote(this.log.group), { block, progress, isDelivered } satisfies ReplayProgress);
    this.progress = progress;
    if (!isDelivered) this.log.report({ event: 'progress-noted', block });
  }

  confirm(): Promise<void> {
    return this.log.lock.confirm();
  }

  async recall(): Promise<RecordMiss[]> {
    const { block, time } = this.intent;
    const byId = new Map(this.batch.letters.map(({ id }, record) => [id, record]));
    const byPlace = new Map<string, number[]>();
    const placeOf = ({ partition, offset }: StoredLetter): string => `${partition}-${offset}`;
    for (const [record, letter] of this.batch.letters.entries()) {
      byPlace.set(placeOf(letter), [...(byPlace.get(placeOf(letter)) ?? []), record]);
    }

    const misses: RecordMiss[] = [];
    for await (const page of this.log.store.open({ since: time, ids: (id) => byId.has(id) || id.startsWith(block) })) {
      for (const letter of page) {
        const { table, shard, path, items, error } = letter;
        const record = byId.get(letter.id);
        if (record === undefined) {
          const candidates = (byPlace.get(placeOf(letter)) ?? []).map((record) => ({
            record,
            stage: letter.stage,
            table,
            shard,
            path,
            items,
            error,
          }));
          misses.push(...candidates.filter((miss) => this.idOf(miss) === letter.id));
          this.newLetters.add(letter.id);
        } else if (letter.attempt === block) {
          misses.push({ record, stage: 'table', table, path, items, error });
          this.failedAgain.set(record, items);
        }
      }
    }
    return misses;
  }

  async write(misses: Iterable<RecordMiss>): Promise<void> {
    await this.confirm();
    await writeLetters(this.log.store, this.lettersFor(misses), { ...this.intent, report: this.log.report });
  }

  async withdraw(misses: readonly RecordMiss[]): Promise<void> {
    const ids = misses.map((miss) => this.idOf(miss));
    await this.confirm();
    await this.log.store.withdraw(ids, this.intent.time);
    for (const id of ids) this.newLetters.delete(id);
  }

  private *lettersFor(misses: Iterable<RecordMiss>): Generator<Letter> {
    const { block } = this.intent;
    for (const miss of misses) {
      const { record, ...cause } = miss;
      const source = letterFromJson(this.batch.letters[record]!);
      if (miss.stage === 'view') {
        this.newLetters.add(this.idOf(miss));
        yield { ...source, ...cause, id: this.idOf(miss), block, attempt: undefined };
        continue;
      }
      const earlier = this.failedAgain.has(record) ? this.failedAgain.get(record) : [];
      const items =
        miss.items && earlier ? [...new Set([...earlier, ...miss.items])].sort((a, b) => a - b) : source.items;
      this.failedAgain.set(record, items);
      const itemCount = items === source.items ? source.itemCount : miss.itemCount;
      // A view's letter stays one whatever went wrong, or its row would go into the table a second time.
      yield {
        ...source,
        ...(source.stage === 'view' ? { error: miss.error } : cause),
        items,
        itemCount,
        attempt: block,
      };
    }
  }

  /** Two letters of a batch can hold the same record, so the id takes in the letter that it came from. */
  private idOf(miss: RecordMiss): string {
    const source = this.batch.letters[miss.record]!;
    return letterId(this.intent.block, source, shortHash([source.id, causeKey(source.topic, miss)]));
  }
}
