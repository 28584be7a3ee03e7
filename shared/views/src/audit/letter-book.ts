import type { RecordCursor } from '@viewgate/core';
import { REBUILT_VIEWS_NOTE, readOpenReplay } from '@viewgate/delivery';
import { DeadLetterTopic, LetterStore, Notes, type StoredLetter, textOf } from '@viewgate/letters';
import type { AuditedStream } from './hop.ts';

const STATE_PREFIX = 'state:';
const NOTE_PREFIX = 'note:';
const MOST_LETTERS = 100_000;
const MOST_REPLAYED = 1_000_000;
const MOST_BYTES = 64 << 20;

/** A stream's letters at one offset of its dead-letter topic. */
export interface Letters {
  /** The open and the discarded ones, whose rows never arrived. */
  readonly undelivered: readonly StoredLetter[];
  readonly discarded: ReadonlySet<string>;
  /** The `partition-offset` of each record that was replayed, perhaps with a mended value. */
  readonly replayed: ReadonlySet<string>;
  /** True if there were too many to hold. */
  readonly isPartial: boolean;
  /** The block of a replay that has begun and not ended. */
  readonly replay?: string;
  /** The views of a backfill or swap under way. */
  readonly rebuilt?: readonly string[];
}

/** Shows a discarded letter as open, and notes what was closed. */
class WholeTopic extends DeadLetterTopic {
  readonly discarded = new Set<string>();
  readonly replayed = new Set<string>();
  private readonly notes = new Set<string>();

  /** Saves a further pass over the topic for a note that is not there. */
  hasNote(prefix: string): boolean {
    return [...this.notes].some((key) => key.startsWith(NOTE_PREFIX + prefix));
  }

  override scan(from: number, to: number, visit: (key: string, record: RecordCursor) => void): AsyncGenerator<void> {
    return super.scan(from, to, (key, record) => {
      if (key.startsWith(NOTE_PREFIX)) this.notes[record.valueStart < 0 ? 'delete' : 'add'](key);
      if (!key.startsWith(STATE_PREFIX) || record.valueStart < 0) return visit(key, record);
      const id = key.slice(STATE_PREFIX.length);
      if (JSON.parse(textOf(record)).state === 'discarded') return void this.discarded.add(id);
      if (this.replayed.size < MOST_REPLAYED) this.replayed.add(id.split('-').slice(1, 3).join('-'));
      visit(key, record);
    });
  }
}

/** Reads the dead-letter topic again only when it has grown. */
export class LetterBook {
  private last?: { readonly end: number; readonly letters: Letters };

  constructor(readonly context: AuditedStream) {}

  /** The same object for as long as nothing was written. */
  async read(): Promise<Letters> {
    const topic = new WholeTopic(this.context.kafka, this.context.stream.dead_letter_topic);
    try {
      const end = (await topic.exists()) ? await topic.offsetAt('latest') : 0;
      if (this.last?.end !== end) this.last = { end, letters: await this.load(topic, end) };
      return this.last.letters;
    } finally {
      await topic.close();
    }
  }

  private async load(topic: WholeTopic, end: number): Promise<Letters> {
    const { group } = this.context.stream;
    const { discarded, replayed } = topic;
    const undelivered: StoredLetter[] = [];
    let bytes = 0;
    const isFull = (): boolean => undelivered.length > MOST_LETTERS || bytes > MOST_BYTES;
    if (end === 0) return { undelivered, discarded, replayed, isPartial: false };

    for await (const page of new LetterStore(topic).open()) {
      for (const letter of page.filter((letter) => letter.group === group)) {
        undelivered.push(letter);
        bytes += (letter.value?.length ?? 0) + letter.error.message.length;
      }
      if (isFull()) break;
    }
    const notes = new Notes(topic);
    const replay = topic.hasNote('replay:') ? (await readOpenReplay(notes, group))?.block : undefined;
    const rebuilds = topic.hasNote(REBUILT_VIEWS_NOTE) ? await notes.read<string[]>(REBUILT_VIEWS_NOTE) : [];
    const isPartial = isFull() || replayed.size >= MOST_REPLAYED;
    return { undelivered, discarded, replayed, isPartial, replay, rebuilt: [...rebuilds.values()].flat() };
  }
}
