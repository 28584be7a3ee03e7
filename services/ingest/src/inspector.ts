import type { Decoder } from '@viewgate/columns';
import type { StreamConfig } from '@viewgate/core';
import { guessSpans } from './guess.ts';
import { Judge, type Verdict } from './judge.ts';
import type { Events, Posted, RecordMaker } from './records.ts';
import { Refusal } from './refusal.ts';
import { isJson, splitEvents } from './split.ts';

/** A wrong guess costs a pass over the body, and a stream's next bodies tend to be like it. */
const REQUESTS_AFTER_A_MISS = 20;

export interface Inspection {
  readonly events: Events;
  readonly verdict: Verdict;
}

/** Finds the events of a body, and what the decoder makes of each. */
export class Inspector {
  private readonly judge: Judge;
  private unguessed = 0;

  constructor(
    private readonly stream: StreamConfig,
    topic: string,
    private readonly records: RecordMaker,
    private readonly mostEvents: number,
  ) {
    this.judge = new Judge(stream, topic);
  }

  async inspect(decoder: Decoder, posted: Posted): Promise<Inspection> {
    // What `dedupe.header` means depends on the number of events, which must then be certain.
    const mayGuess = this.judge.provesCuts && !this.stream.dedupe?.header && this.unguessed-- <= 0;
    const guessed = mayGuess ? guessSpans(posted.body, this.mostEvents) : undefined;
    if (guessed) {
      const events = this.records.eventsOf(posted, guessed);
      const verdict = await this.judge.judge(decoder, events);
      if (verdict.areCutsRight) return { events, verdict };
      this.unguessed = REQUESTS_AFTER_A_MISS;
    }

    const spans = splitEvents(posted.body, this.stream.limits, this.mostEvents);
    if (!spans.some(isJson)) {
      const rejected = spans.map(({ error = '' }, index) => ({ index, column: null, message: error }));
      throw rejected[0]
        ? new Refusal('bad-body', rejected[0].message, rejected)
        : new Refusal('no-valid-event', 'The array holds no event.');
    }
    const events = this.records.eventsOf(posted, spans);
    return { events, verdict: await this.judge.judge(decoder, events) };
  }
}
