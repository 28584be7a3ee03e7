import { pause } from '@viewgate/core';
import type { StreamContext } from '@viewgate/gateway';
import { type Cause, LetterIndex, placeOf } from '@viewgate/letters';
import type { CauseList, CauseSummary, LetterDetail, LetterPage } from '../admin/api.ts';
import { Refusal } from '../admin/refusal.ts';
import type { PageRequest } from '../admin/requests.ts';

/** After this, the causes found so far are shown while the rest is read. */
const PATIENCE_MS = 700;
const EXCERPT_LENGTH = 240;
/** More than this would hang a browser's editor. A multiple of four, so that base64 stays readable. */
const MOST_SHOWN = 200_000;

/** One stream's open letters, read once and then followed. */
export class Mailbox {
  private index: LetterIndex;
  private topicId?: string;
  private current?: Promise<void>;
  private queued?: Promise<void>;

  constructor(private readonly context: StreamContext) {
    this.index = new LetterIndex(context.store, context.stream.group);
  }

  async causes(): Promise<CauseList> {
    const [isCurrent, lockers] = await Promise.all([
      Promise.race([this.update().then(() => true), pause(PATIENCE_MS).then(() => false)]),
      this.context.kafka.groupMembers(`${this.context.stream.group}:replay`),
    ]);
    const { causes, unlisted, progress } = this.index;
    const isLocked = lockers.length > 0;
    const share = progress.next / progress.end || 0;
    return { causes: causes.list().map(summaryOf), unlisted, isLocked, reading: isCurrent ? undefined : share };
  }

  async page({ cause, limit, before }: PageRequest): Promise<LetterPage> {
    await this.update();
    const { letters, next } = await this.index.page(cause, limit, before);
    return {
      letters: letters.map(({ id, time, partition, offset, value, mended, chunks }) => {
        const excerpt = chunks ? '(a large value)' : (mended ?? value ?? '(no value)').slice(0, EXCERPT_LENGTH);
        return { id, time, partition, offset, excerpt };
      }),
      next,
    };
  }

  async letter(id: string): Promise<LetterDetail> {
    await this.update();
    const stored = await this.index.letter(id);
    if (!stored) throw new Refusal(404, { code: 'letter-unknown', message: 'No open letter has this id.' });
    const { chunks, value, mended, ...letter } = stored;
    const { column } = letter.error;
    return {
      letter: { ...letter, value: value?.slice(0, MOST_SHOWN) ?? null, mended: mended?.slice(0, MOST_SHOWN) },
      place: placeOf(letter),
      field: column === undefined ? undefined : this.context.stream.columns[column]?.field,
      isCut: Math.max(value?.length ?? 0, mended?.length ?? 0) > MOST_SHOWN,
    };
  }

  async note<Note>(name: string): Promise<Note | undefined> {
    await this.update();
    return this.index.note(name);
  }

  /** Resolves once the index has all that was written before the call. Callers that come together share a reading. */
  private update(): Promise<void> {
    if (!this.current) {
      this.current = this.read().finally(() => (this.current = undefined));
      return this.current;
    }
    this.queued ??= Promise.allSettled([this.current]).then(() => {
      this.queued = undefined;
      return this.update();
    });
    return this.queued;
  }

  private async read(): Promise<void> {
    const { kafka, store, stream } = this.context;
    const topic = await kafka.describeTopic(stream.dead_letter_topic);
    const hasRoomAgain = this.index.unlisted > 0 && this.index.causes.list().length === 0;
    if (topic?.id !== this.topicId || hasRoomAgain) this.index = new LetterIndex(store, stream.group);
    this.topicId = topic?.id;
    if (topic) await this.index.update();
  }
}

function summaryOf({ sample, ...cause }: Cause): CauseSummary {
  const { stage, table, view, error } = sample;
  return { ...cause, stage, table, view, error, place: placeOf(sample) };
}
