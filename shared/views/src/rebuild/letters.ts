import { namesOf, type ViewPath } from '@viewgate/clickhouse';
import type { Letter } from '@viewgate/core';
import { type Failures, writeLetters } from '@viewgate/delivery';
import { causeKey, letterId, type StoredLetter } from '@viewgate/letters';
import type { BatchRows } from './batch-rows.ts';
import type { Feed } from './context.ts';
import { nameOf, type Plan, viewsFrom } from './plan.ts';
import type { LetterMarks, Run } from './record.ts';

/** The rows of a batch that have a letter, by path. */
export type Lettered = Map<string, Failures>;

/** A letter holds the source's row, and its offset counts the rows that the rebuild has read. */
export async function writeRowLetters(run: Run, rows: BatchRows, path: ViewPath, failures: Failures): Promise<void> {
  const { id: block, time, view } = run.plan;
  const { store, stream, report } = run.home;
  const miss = { stage: 'view', table: nameOf(view.source), path: namesOf(path) } as const;
  const cause = causeKey(miss.table, miss);
  for await (const page of rows.json(Uint32Array.from(failures.keys()).sort())) {
    const letters = page.map(({ row, value }): Letter => {
      const position = { topic: miss.table, partition: 0, offset: run.progress.rows + row };
      const record = { ...position, timestamp: time, key: null, headers: [], value };
      const id = letterId(block, position, cause);
      return {
        ...miss,
        id,
        error: failures.get(row)!,
        stream: stream.name,
        group: stream.group,
        block,
        time,
        record,
        isRow: true,
      };
    });
    await writeLetters(store, letters, { block, time, report });
  }
}

export function ownLetters({ plan, home }: Run): AsyncIterable<StoredLetter[]> {
  return home.store.open({ since: plan.time, ids: (id) => id.startsWith(plan.id) });
}

export async function countOwnLetters(run: Run): Promise<number> {
  let count = 0;
  for await (const page of ownLetters(run)) count += page.length;
  return count;
}

/** What an earlier attempt at the batch at hand decided stands, even if the row would pass now. */
export async function recallLetters(run: Run): Promise<Lettered> {
  const lettered: Lettered = new Map();
  for await (const page of ownLetters(run)) {
    for (const { path, offset, error } of page) {
      const row = offset - run.progress.rows;
      if (row >= 0) lettered.set(String(path), (lettered.get(String(path)) ?? new Map()).set(row, error));
    }
  }
  return lettered;
}

export async function markLetters({ feeds }: Run): Promise<LetterMarks> {
  const marks = feeds.map(async ({ stream, store }) => [stream.name, await store.topic.offsetAt('latest')] as const);
  return Object.fromEntries(await Promise.all(marks));
}

/** The open letters of the rebuilt views that something other than this rebuild wrote. */
export async function* otherLetters(plan: Plan, { store }: Feed, before?: number): AsyncGenerator<StoredLetter[]> {
  const views = new Set(viewsFrom(plan.view).map(({ name }) => name));
  for await (const page of store.open({ before, ids: (id) => !id.startsWith(plan.id) })) {
    yield page.filter(({ stage, view }) => stage === 'view' && views.has(view ?? ''));
  }
}

/** Each such row is now in the new target, or in a letter of the rebuild's. */
export async function supersedeLetters({ plan, feeds, progress }: Run): Promise<number> {
  let count = 0;
  for (const feed of feeds) {
    const { name } = feed.stream;
    // With a range, what was carried over still lacks the rows of the letters from before the cut.
    const spared = new Set<string>();
    if (plan.since !== undefined) {
      for await (const page of otherLetters(plan, feed, progress.atCut?.[name]))
        for (const { id } of page) spared.add(id);
    }
    for await (const page of otherLetters(plan, feed, progress.atSwitch?.[name])) {
      const letters = page.filter(({ id }) => !spared.has(id));
      await feed.store.close(letters, 'superseded');
      count += letters.length;
    }
  }
  return count;
}
