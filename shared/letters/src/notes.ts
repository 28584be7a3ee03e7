import { CHUNK_PREFIX, type Chunked, chunkKeys, cutEntry, joinEntry, ownerOf } from './chunks.ts';
import { FORMAT, requireKnownFormat } from './format.ts';
import { bytesCopy, type DeadLetterTopic, textOf } from './topic.ts';

export const NOTE_PREFIX = 'note:';

type StoredNote = Chunked & { readonly format: number; readonly note: unknown };

/** viewgate's own records in the dead-letter topic, which outlive a consumer group's offsets. */
export class Notes {
  /** The chunks behind each note that this object has read or written, to be removed with it. */
  private readonly chunks = new Map<string, string[]>();

  constructor(private readonly topic: DeadLetterTopic) {}

  async put(name: string, note: unknown): Promise<void> {
    const key = NOTE_PREFIX + name;
    const stored: StoredNote = { format: FORMAT, note };
    const entries = cutEntry(key, stored, ({ format }) => ({ format }), await this.topic.largestValue());
    this.chunks.set(
      key,
      entries.slice(0, -1).map((entry) => entry.key),
    );
    await this.topic.append(entries);
  }

  async remove(...names: string[]): Promise<void> {
    const keys = names.map((name) => NOTE_PREFIX + name).flatMap((key) => [key, ...(this.chunks.get(key) ?? [])]);
    for (const key of keys) this.chunks.delete(key);
    await this.topic.append(keys.map((key) => ({ key, value: null })));
  }

  /** By name. This reads the whole topic, unless it is told which offsets hold the notes. */
  async read<Note>(namePrefix: string, within?: readonly [start: number, end: number]): Promise<Map<string, Note>> {
    const prefix = NOTE_PREFIX + namePrefix;
    const texts = new Map<string, string>();
    const chunks = new Map<string, Buffer>();
    const [start, end] =
      within ?? (await Promise.all([this.topic.offsetAt('earliest'), this.topic.offsetAt('latest')]));
    await this.topic.visit(start, end, (key, record) => {
      const isChunk = key.startsWith(CHUNK_PREFIX);
      if (!ownerOf(key).startsWith(prefix)) return;
      if (record.valueStart < 0) (isChunk ? chunks : texts).delete(key);
      else if (isChunk) chunks.set(key, bytesCopy(record));
      else texts.set(key, textOf(record));
    });
    return new Map(
      Array.from(texts, ([key, text]) => {
        const stored = joinEntry<StoredNote>(key, text, chunks);
        requireKnownFormat(stored.format, `The record ${key}`);
        this.chunks.set(key, chunkKeys(key, stored));
        return [key.slice(NOTE_PREFIX.length), stored.note as Note];
      }),
    );
  }
}
