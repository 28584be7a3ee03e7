import type { Letter } from '@viewgate/core';
import { CHUNK_PREFIX, type Chunked, chunkKeys, cutEntry, type Entry, joinEntry, ownerOf } from './chunks.ts';
import { FORMAT, LETTER_ID, type LetterJson, letterToJson, requireKnownFormat, shareWith } from './format.ts';
import { bytesCopy, type DeadLetterTopic, textOf } from './topic.ts';

export type StoredLetter = LetterJson & Chunked;

export interface LetterRange {
  /** Only letters written, or written again, at or after this time. */
  readonly since?: number;
  /** Only letters last written before this offset. What happened to them later still counts. */
  readonly before?: number;
  readonly ids?: (id: string) => boolean;
}

export const STATE_PREFIX = 'state:';
const WRITE_BYTES = 4 << 20;

const summaryOf = ({ items, key, headers, value, mended, ...summary }: LetterJson): object => summary;

/**
 * A letter is open until an entry under its state key closes it. The state has a key of its own, so that a letter
 * written again by a former owner of its block cannot open it again.
 */
export class LetterStore {
  constructor(readonly topic: DeadLetterTopic) {}

  /** Resolves once all are acknowledged. Holds only a few megabytes of them at a time. */
  async write(letters: Iterable<Letter>, notBefore?: number): Promise<void> {
    const limit = await this.topic.largestValue();
    let entries: Entry[] = [];
    let bytes = 0;
    for (const letter of letters) {
      for (const entry of cutEntry(letter.id, letterToJson(letter), summaryOf, limit)) {
        entries.push(entry);
        bytes += entry.value?.length ?? 0;
      }
      if (bytes < WRITE_BYTES) continue;
      await this.topic.append(entries, notBefore);
      entries = [];
      bytes = 0;
    }
    await this.topic.append(entries, notBefore);
  }

  /** Takes back letters of a block that is still open. The same ids may be written again. */
  withdraw(ids: readonly string[], notBefore: number): Promise<void> {
    return this.topic.append(ids.map(tombstone), notBefore);
  }

  /** A replayed or superseded letter's payload is in ClickHouse, so compaction may drop it. A discarded one's stays. */
  close(letters: readonly (Chunked & { id: string })[], state: 'replayed' | 'superseded' | 'discarded'): Promise<void> {
    const value = Buffer.from(JSON.stringify({ format: FORMAT, state, time: new Date().toISOString() }));
    const states = letters.map(({ id }): Entry => ({ key: STATE_PREFIX + id, value }));
    if (state === 'discarded') return this.topic.append(states);
    const chunks = letters.filter(({ chunks }) => chunks).flatMap((letter) => chunkKeys(letter.id, letter));
    return this.topic.append(
      states.concat(
        letters.map(({ id }) => tombstone(id)),
        chunks.map(tombstone),
      ),
    );
  }

  /** In the order written, a page at a time. Memory holds the ids of open letters, and no payloads. */
  async *open({ since, before = Number.POSITIVE_INFINITY, ids }: LetterRange = {}): AsyncGenerator<StoredLetter[]> {
    const end = await this.topic.offsetAt('latest');
    const start = await this.topic.offsetAt(since ?? 'earliest');
    const latest = new Map<string, number>();
    await this.topic.visit(start, end, (key, record) => {
      if (key.startsWith(STATE_PREFIX)) latest.delete(key.slice(STATE_PREFIX.length));
      else if (record.valueStart < 0) latest.delete(key);
      else if (LETTER_ID.test(key) && (!ids || ids(key))) latest.set(key, record.offset);
    });
    if (latest.size === 0) return;

    const chunks = new Map<string, Buffer>();
    const page: StoredLetter[] = [];
    const batches = this.topic.scan(start, Math.min(end, before), (key, record) => {
      if (record.valueStart < 0) return;
      if (latest.get(key) === record.offset) {
        const letter = joinEntry<LetterJson>(key, textOf(record), chunks);
        requireKnownFormat(letter.format, `The letter ${key}`);
        shareWith(page.at(-1), letter);
        page.push(letter);
        latest.delete(key);
      } else if (key.startsWith(STATE_PREFIX)) {
        // The first pass saw this state before a late copy of its letter.
        latest.delete(key.slice(STATE_PREFIX.length));
      } else if (key.startsWith(CHUNK_PREFIX) && latest.has(ownerOf(key))) {
        chunks.set(key, bytesCopy(record));
      }
    });
    for await (const _ of batches) if (page.length > 0) yield page.splice(0);
  }
}

function tombstone(key: string): Entry {
  return { key, value: null };
}
