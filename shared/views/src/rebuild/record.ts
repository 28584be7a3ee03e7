import type { TableName } from '@viewgate/clickhouse';
import { Fault, UsageError } from '@viewgate/core';
import { REBUILT_VIEWS_NOTE } from '@viewgate/delivery';
import type { Generation } from '@viewgate/kafka';
import type { Cursor } from './batches.ts';
import type { Comparison } from './compare.ts';
import type { Feed, RebuildContext } from './context.ts';
import { type Plan, viewsFrom } from './plan.ts';

/** Where each stream's dead-letter topic ended at some moment. */
export type LetterMarks = Readonly<Record<string, number>>;

export interface Progress {
  readonly phase: 'planned' | 'filling' | 'switching' | 'switched' | 'aborting';
  /** How far each frozen table has been read. */
  readonly cursors: Readonly<Record<string, Cursor>>;
  /** The rows before the batch at hand. */
  readonly rows: number;
  /** The last path whose write of the batch at hand has begun. */
  readonly writing?: number;
  /** No rebuilt row is from before the range. Those that are carried over later all are. */
  readonly isAligned?: boolean;
  readonly atCut?: LetterMarks;
  readonly atSwitch?: LetterMarks;
  readonly comparisons?: readonly Comparison[];
}

/** What a view was before its last swap. */
export interface Previous {
  readonly sql: string;
  readonly kept?: TableName;
  readonly time: number;
}

export interface OpenRebuild {
  readonly plan: Plan;
  readonly progress: Progress;
}

export type Step =
  | 'planned'
  | 'capturing'
  | 'cut'
  | 'lettered'
  | 'written'
  | 'compared'
  | 'caught-up'
  | 'switching'
  | 'exchanged'
  | 'switched'
  | 'superseded'
  | 'tidied';

const PLAN_NOTE = 'rebuild:plan:';
const PROGRESS_NOTE = 'rebuild:progress:';
const PREVIOUS_NOTE = 'before-swap:';
const FIRST_PROGRESS: Progress = { phase: 'planned', cursors: {}, rows: 0 };

async function readNotes<Note>({ feeds }: RebuildContext, prefix: string): Promise<[string, Note][]> {
  const found: [string, Note][] = [];
  for (const { store, notes } of new Map(feeds.map((feed) => [feed.store.topic.name, feed])).values()) {
    if (await store.topic.exists()) found.push(...(await notes.read<Note>(prefix)));
  }
  return found;
}

export async function readOpenRebuilds(context: RebuildContext): Promise<OpenRebuild[]> {
  const notes = new Map(await readNotes<Plan & Progress>(context, 'rebuild:'));
  return [...notes]
    .filter(([name]) => name.startsWith(PLAN_NOTE))
    .map(([, plan]) => ({ plan, progress: notes.get(PROGRESS_NOTE + plan.id) ?? FIRST_PROGRESS }));
}

export async function readPrevious(context: RebuildContext, view: string): Promise<Previous> {
  const found = (await readNotes<Previous>(context, PREVIOUS_NOTE + view)).filter(
    ([name]) => name === PREVIOUS_NOTE + view,
  );
  const [latest] = found.map(([, previous]) => previous).sort((a, b) => b.time - a.time);
  if (!latest) throw new UsageError(`viewgate has not swapped ${view}, so there is nothing to roll back.`);
  return latest;
}

/** The streams that feed the view, or else the first of the config. The first keeps the notes and the new letters. */
export function feedsOf({ feeds }: RebuildContext, streams: readonly string[]): readonly [Feed, ...Feed[]] {
  const found = streams.map((name) => {
    const feed = feeds.find(({ stream }) => stream.name === name);
    if (feed) return feed;
    throw new Fault(
      'setup',
      'stream-unknown',
      `The config no longer has the stream ${name}.`,
      'Use the config that began the rebuild.',
    );
  });
  return (found.length > 0 ? found : feeds.slice(0, 1)) as [Feed, ...Feed[]];
}

export function savePrevious(home: Feed, view: string, previous: Previous): Promise<void> {
  return home.notes.put(PREVIOUS_NOTE + view, previous);
}

/** One rebuild, in the hands of the process that holds its lock. */
export class Run {
  readonly feeds: readonly [Feed, ...Feed[]];

  constructor(
    readonly context: RebuildContext,
    readonly lock: Generation,
    readonly plan: Plan,
    public progress: Progress = FIRST_PROGRESS,
  ) {
    this.feeds = feedsOf(context, plan.streams);
  }

  get home(): Feed {
    return this.feeds[0];
  }

  step(step: Step): void {
    this.home.report({ event: 'rebuild-step', view: this.plan.view.name, step });
  }

  savePlan(): Promise<void> {
    return this.home.notes.put(PLAN_NOTE + this.plan.id, this.plan);
  }

  async save(change: Partial<Progress>): Promise<void> {
    const progress = { ...this.progress, ...change };
    await this.lock.confirm();
    await this.home.notes.put(PROGRESS_NOTE + this.plan.id, progress);
    this.progress = progress;
  }

  /** From now until `forget`, replay and discard leave the letters of these views alone. */
  async reserveLetters(): Promise<void> {
    const views = viewsFrom(this.plan.view).map(({ name }) => name);
    for (const { notes } of this.feeds) await notes.put(REBUILT_VIEWS_NOTE + this.plan.id, views);
  }

  async forget(): Promise<void> {
    const { id } = this.plan;
    for (const { notes } of this.feeds) await notes.remove(REBUILT_VIEWS_NOTE + id);
    await this.home.notes.remove(PLAN_NOTE + id, PROGRESS_NOTE + id);
  }
}
