import { REBUILT_VIEWS_NOTE } from '@viewgate/delivery';
import { DeadLetterTopic, LetterTail, type StoredLetter } from '@viewgate/letters';
import type { AuditedStream } from './hop.ts';

const MOST = { letters: 100_000, bytes: 64 << 20, ids: 1_000_000 };
/** A tail that has not moved for this long starts over: compaction may have removed tombstones that it never saw. */
const STALE_MS = 6 * 3_600_000;

/** A stream's letters at one offset of its dead-letter topic. */
export interface Letters {
  /** The open and the discarded ones, whose rows never arrived. Only those of views have their messages. */
  readonly undelivered: readonly StoredLetter[];
  readonly discarded: ReadonlySet<string>;
  /** The `partition-offset` of each record that was replayed into its table, perhaps with a mended value. */
  readonly replayed: ReadonlySet<string>;
  /** True if there were too many to hold. */
  readonly isPartial: boolean;
  /** The block of a replay that has begun and not ended. */
  readonly replay?: string;
  /** The views of a backfill or swap under way. */
  readonly rebuilt?: readonly string[];
}

interface Reading {
  readonly topicId: string | undefined;
  readonly tail: LetterTail;
  readonly time: number;
}

/** Outlives an audit, so that the next one in this process goes on from where it stopped. */
const readings = new WeakMap<AuditedStream, Promise<Reading | undefined>>();

/** Reads only what the dead-letter topic has gained. */
export class LetterBook {
  private last?: { readonly tail: LetterTail; readonly changes: number; readonly letters: Letters };

  constructor(readonly context: AuditedStream) {}

  /** The same object for as long as no letter, replay or rebuild has changed. */
  async read(): Promise<Letters> {
    const { context } = this;
    const reading = (readings.get(context) ?? Promise.resolve(undefined)).then((last) => follow(context, last));
    readings.set(
      context,
      reading.catch(() => undefined),
    );
    const { tail } = await reading;
    if (this.last?.tail !== tail || this.last.changes !== tail.changes) {
      this.last = { tail, changes: tail.changes, letters: lettersOf(tail, context.stream.group) };
    }
    return this.last.letters;
  }
}

async function follow({ kafka, stream }: AuditedStream, last: Reading | undefined): Promise<Reading> {
  const topic = new DeadLetterTopic(kafka, stream.dead_letter_topic);
  try {
    const topicId = (await kafka.describeTopic(topic.name))?.id;
    const end = topicId === undefined ? 0 : await topic.offsetAt('latest');
    const goesOn = last && last.topicId === topicId && last.tail.next <= end && Date.now() - last.time < STALE_MS;
    if (goesOn && last.tail.isSwamped) return last;
    const tail = goesOn ? last.tail : newTail(stream.group);
    await tail.update(topic, end);
    return { topicId, tail, time: Date.now() };
  } finally {
    await topic.close();
  }
}

const replayNotes = (group: string): string => `replay:${group}:`;

function newTail(group: string): LetterTail {
  const keep = (letter: StoredLetter): StoredLetter | undefined => {
    if (letter.group !== group) return undefined;
    return letter.stage === 'view' ? letter : { ...letter, key: null, value: null, headers: [], mended: undefined };
  };
  return new LetterTail({ keep, notes: [replayNotes(group), REBUILT_VIEWS_NOTE], most: MOST });
}

function lettersOf({ undelivered, discarded, delivered, notes, isPartial }: LetterTail, group: string): Letters {
  const notesOf = <Note>(prefix: string): Note[] =>
    [...notes].flatMap(([name, note]) => (name.startsWith(prefix) && note ? [note as Note] : []));
  // A view's letter leaves the table's row as it came.
  const replayed = [...delivered].flatMap(([id, isOfView]) => (isOfView ? [] : id.split('-').slice(1, 3).join('-')));
  return {
    undelivered: [...undelivered.values()],
    discarded: new Set(discarded),
    replayed: new Set(replayed),
    isPartial,
    replay: notesOf<{ block?: string }>(replayNotes(group)).find(({ block }) => block)?.block,
    rebuilt: notesOf<string[]>(REBUILT_VIEWS_NOTE).flat(),
  };
}
