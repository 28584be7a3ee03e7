import type { RecordCursor } from '@viewgate/core';
import { joinEntry, ownerOf } from './chunks.ts';
import { LETTER_ID, type LetterJson, requireKnownFormat } from './format.ts';
import { NOTE_PREFIX } from './notes.ts';
import { STATE_PREFIX, type StoredLetter } from './store.ts';
import { bytesCopy, type DeadLetterTopic, textOf } from './topic.ts';

export interface TailOptions {
  /** What to hold of a letter, or undefined to pass it by. */
  keep(letter: StoredLetter): StoredLetter | undefined;
  /** The starts of the names of the notes to hold. */
  readonly notes: readonly string[];
  /** `ids` bounds the letters that are known only by id: the closed ones, and those past the other two limits. */
  readonly most: { readonly letters: number; readonly bytes: number; readonly ids: number };
}

const sizeOf = ({ value, error }: StoredLetter): number => (value?.length ?? 0) + error.message.length;

/** What a dead-letter topic says up to an offset, in bounded memory. Each update reads only what is new. */
export class LetterTail {
  /** The open and the discarded letters, whose rows never arrived. */
  readonly undelivered = new Map<string, StoredLetter>();
  readonly discarded = new Set<string>();
  /** The ids of the replayed and the superseded ones, and for each whether it is known to have been a view's. */
  readonly delivered = new Map<string, boolean>();
  /** By name. */
  readonly notes = new Map<string, unknown>();
  /** The next offset to read. */
  next = 0;
  /** Counts the entries that changed any of the above. */
  changes = 0;
  private readonly chunks = new Map<string, Buffer>();
  private passedOver = new Set<string>();
  private bytes = 0;
  private hasShrunk = false;

  constructor(private readonly options: TailOptions) {}

  /** Once true, it reads no further. */
  get isSwamped(): boolean {
    return this.passedOver.size + this.discarded.size + this.delivered.size >= this.options.most.ids;
  }

  get isPartial(): boolean {
    return this.passedOver.size > 0 || this.isSwamped;
  }

  /** One call at a time, and none after a failure. */
  async update(topic: DeadLetterTopic, end: number): Promise<void> {
    if (this.isSwamped) return;
    for await (const _ of topic.scan(this.next, end, (key, record) => this.take(key, record))) {
      if (this.isSwamped) return;
    }
    this.next = end;
    const { passedOver, undelivered, hasShrunk } = this;
    if (!hasShrunk || passedOver.size === 0 || passedOver.size + undelivered.size > this.options.most.letters) return;
    // There may be room now for those that did not fit.
    [this.passedOver, this.hasShrunk] = [new Set(), false];
    await topic.visit(0, end, (key, record) => {
      if (record.valueStart >= 0 && passedOver.has(ownerOf(key))) this.take(key, record);
    });
  }

  private take(key: string, record: RecordCursor): void {
    const owner = ownerOf(key);
    const isNote = this.options.notes.some((name) => owner.startsWith(NOTE_PREFIX + name));
    if (key.startsWith(STATE_PREFIX)) this.takeState(key.slice(STATE_PREFIX.length), record);
    else if (!isNote && !LETTER_ID.test(owner)) return;
    else if (owner !== key) this.takeChunk(key, record);
    else if (isNote) this.takeNote(key, record);
    else this.takeLetter(key, record);
    this.changes++;
  }

  private takeChunk(key: string, record: RecordCursor): void {
    if (record.valueStart < 0) this.chunks.delete(key);
    else this.chunks.set(key, bytesCopy(record));
  }

  private takeState(id: string, record: RecordCursor): void {
    if (record.valueStart < 0) return;
    const { state } = JSON.parse(textOf(record));
    if (state === 'discarded') return void this.discarded.add(id);
    this.delivered.set(id, state === 'superseded' || this.undelivered.get(id)?.stage === 'view');
    this.forget(id);
  }

  private takeNote(key: string, record: RecordCursor): void {
    const name = key.slice(NOTE_PREFIX.length);
    if (record.valueStart < 0) this.notes.delete(name);
    else this.notes.set(name, this.join<{ format: number; note: unknown }>(key, record)?.note);
  }

  private takeLetter(id: string, record: RecordCursor): void {
    this.forget(id);
    if (record.valueStart < 0) return;
    const whole = this.join<LetterJson>(id, record);
    // A former owner of its block may write a letter again after it was closed.
    if (this.delivered.has(id)) return;
    const letter = whole && this.options.keep(whole);
    if (whole && !letter) return;
    const { letters, bytes } = this.options.most;
    if (!letter || this.undelivered.size >= letters || this.bytes > bytes) return void this.passedOver.add(id);
    this.undelivered.set(id, letter);
    this.bytes += sizeOf(letter);
  }

  private forget(id: string): void {
    const letter = this.undelivered.get(id);
    if (letter) this.bytes -= sizeOf(letter);
    if (this.undelivered.delete(id) || this.passedOver.delete(id)) this.hasShrunk = true;
  }

  /** Undefined if compaction has removed its chunks, as it may when a later entry replaces or removes this one. */
  private join<T extends { readonly format: number }>(key: string, record: RecordCursor): T | undefined {
    try {
      const entry = joinEntry<T>(key, textOf(record), this.chunks);
      requireKnownFormat(entry.format, `The record ${key}`);
      return entry;
    } catch (error) {
      if ((error as { code?: string }).code === 'chunk-missing') return undefined;
      throw error;
    }
  }
}
