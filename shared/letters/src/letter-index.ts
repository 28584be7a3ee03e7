import type { RecordCursor } from '@viewgate/core';
import { type Cause, Causes } from './causes.ts';
import { CHUNK_PREFIX, ownerOf } from './chunks.ts';
import { LETTER_ID, type LetterJson, requireKnownFormat } from './format.ts';
import { NOTE_PREFIX, Notes } from './notes.ts';
import { type LetterStore, STATE_PREFIX, type StoredLetter } from './store.ts';
import { textOf } from './topic.ts';

const MOST_LETTERS = 2_000_000;
/** A former owner of a block may write a letter again just after it was closed, so the latest closings are remembered. */
const CLOSINGS_KEPT = 50_000;
/** Letters this near each other in the topic are read in one go. */
const NEAR_OFFSETS = 5_000;

interface Place {
  readonly offset: number;
  readonly cause: Cause;
}

/** Follows a dead-letter topic, and knows the cause and the offset of each open letter of one group. It keeps no payloads. */
export class LetterIndex {
  readonly causes = new Causes();
  /** About how many open letters were passed over because the index was full. */
  unlisted = 0;
  /** The offsets that the latest `update` covers, and how far it has come. */
  progress = { start: 0, next: 0, end: 0 };
  /** In the order written. */
  private readonly places = new Map<string, Place>();
  private closings = [new Set<string>(), new Set<string>()] as const;
  /** By key: from the first chunk of a note's latest writing to its end. */
  private readonly noteRanges = new Map<string, { start: number; end?: number }>();

  constructor(
    private readonly store: LetterStore,
    private readonly group: string,
    private readonly mostLetters: number = MOST_LETTERS,
  ) {}

  /** Reads what was written since the last call. One call at a time. */
  async update(): Promise<void> {
    const { topic } = this.store;
    const end = await topic.offsetAt('latest');
    const start = this.progress.next;
    const progress = { start, next: start, end };
    this.progress = progress;
    await topic.visit(start, end, (key, record) => {
      if (record.offset < progress.next) return;
      this.take(key, record);
      progress.next = record.offset + 1;
    });
    progress.next = end;
  }

  /** The newest open letters of a cause that were written before an offset, and that offset for the next page. */
  async page(cause: string, count: number, before = Infinity): Promise<{ letters: StoredLetter[]; next?: number }> {
    const offsets: number[] = [];
    for (const place of this.places.values()) {
      if (place.offset >= before) break;
      if (place.cause.id === cause) offsets.push(place.offset);
    }
    const newest = offsets.slice(-count);
    const letters = await this.readAt(newest);
    return { letters: letters.reverse(), next: offsets.length > count ? newest[0] : undefined };
  }

  /** Whole, even if it is stored in chunks. Undefined unless it is open. */
  async letter(id: string): Promise<StoredLetter | undefined> {
    const place = this.places.get(id);
    const [letter] = place ? await this.readAt([place.offset]) : [];
    if (!letter?.chunks) return letter;
    for await (const [whole] of this.store.open({ ids: (other) => other === id })) return whole;
    return undefined;
  }

  /** Without another pass over the topic. */
  async note<Note>(name: string): Promise<Note | undefined> {
    const { start = 0, end } = this.noteRanges.get(NOTE_PREFIX + name) ?? {};
    if (end === undefined) return undefined;
    return (await new Notes(this.store.topic).read<Note>(name, [start, end])).get(name);
  }

  private take(key: string, record: RecordCursor): void {
    if (key.startsWith(STATE_PREFIX)) this.close(key.slice(STATE_PREFIX.length));
    else if (LETTER_ID.test(key)) this.takeLetter(key, record);
    else this.takeNote(key, record);
  }

  private takeLetter(id: string, record: RecordCursor): void {
    this.forget(id);
    if (record.valueStart < 0 || this.closings.some((ids) => ids.has(id))) return;
    const letter = JSON.parse(textOf(record)) as LetterJson;
    requireKnownFormat(letter.format, `The letter ${id}`);
    if (letter.group !== this.group) return;
    if (this.places.size >= this.mostLetters) this.unlisted++;
    else this.places.set(id, { offset: record.offset, cause: this.causes.add(letter) });
  }

  private takeNote(key: string, { offset, valueStart }: RecordCursor): void {
    const isChunk = key.startsWith(CHUNK_PREFIX);
    const owner = ownerOf(key);
    if (!owner.startsWith(NOTE_PREFIX)) return;
    const known = this.noteRanges.get(owner);
    const start = known && known.end === undefined ? known.start : offset;
    if (valueStart >= 0) this.noteRanges.set(owner, { start, end: isChunk ? undefined : offset + 1 });
    else if (!isChunk) this.noteRanges.delete(owner);
  }

  private close(id: string): void {
    if (!this.forget(id) && this.unlisted > 0) this.unlisted--;
    const [latest] = this.closings;
    if (latest.add(id).size >= CLOSINGS_KEPT) this.closings = [new Set(), latest];
  }

  private forget(id: string): boolean {
    const place = this.places.get(id);
    if (place) this.causes.remove(place.cause);
    return this.places.delete(id);
  }

  /** `offsets` ascend. A letter in chunks comes without its key, headers and value. */
  private async readAt(offsets: readonly number[]): Promise<StoredLetter[]> {
    const runs: { start: number; end: number }[] = [];
    for (const offset of offsets) {
      const run = runs.at(-1);
      if (run && offset - run.end < NEAR_OFFSETS) run.end = offset + 1;
      else runs.push({ start: offset, end: offset + 1 });
    }
    const wanted = new Set(offsets);
    const letters: StoredLetter[] = [];
    for (const { start, end } of runs) {
      await this.store.topic.visit(start, end, (_, record) => {
        if (wanted.delete(record.offset)) letters.push(JSON.parse(textOf(record)));
      });
    }
    return letters;
  }
}
