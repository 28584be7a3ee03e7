import { backoffMs, Fault, type Hold, pause, type Report } from '@viewgate/core';

/** The parts of a stream's work that can be stuck, each by itself. */
export type Activity = 'group' | 'set-up' | 'fetch' | 'decode' | 'deliver';

/** A passing fault that has lasted this long makes the stream unready. */
const PATIENCE_MS = 5_000;

export function holdOf({ kind, code, message, fix }: Fault, since: number = Date.now()): Hold {
  return { kind, code, message, fix, since };
}

export function isSerious(hold: Hold, patienceMs: number = PATIENCE_MS): boolean {
  return hold.kind !== 'passing' || Date.now() - hold.since >= patienceMs;
}

/** A fault that was still being retried when its term ended. The next term takes the work up again. */
export class Interrupted extends Fault {
  constructor({ kind, code, message, fix }: Fault) {
    super(kind, code, message, fix);
  }
}

/** What, if anything, keeps one stream from going on. */
export class Health {
  /** True once the stream has joined its group and checked its tables. */
  isStarted = false;
  isPaused = false;
  private readonly holds = new Map<Activity, Hold>();

  constructor(private readonly report: Report) {}

  /** The gravest. */
  get hold(): Hold | undefined {
    const holds = [...this.holds.values()];
    return holds.find(({ kind }) => kind !== 'passing') ?? holds[0];
  }

  get isReady(): boolean {
    return this.isStarted && !(this.hold && isSerious(this.hold));
  }

  /** Gives the hold if it is news. */
  raise(activity: Activity, fault: Fault): Hold | undefined {
    const before = this.holds.get(activity);
    const hold = holdOf(fault, before?.since);
    this.holds.set(activity, hold);
    // Messages carry figures that change from try to try.
    const gist = ({ code, message }: Hold): string => code + message.replace(/[\d.]+/g, '');
    if (before && gist(before) === gist(hold)) return undefined;
    this.report({ event: 'held', hold });
    return hold;
  }

  /** True if the activity was held. */
  clear(activity: Activity): boolean {
    const wasHeld = this.holds.delete(activity);
    if (wasHeld && this.holds.size === 0) this.report({ event: 'resumed' });
    return wasHeld;
  }

  /** Repeats `work` through faults, holding meanwhile, until it succeeds or `until` aborts. `publish` hears of each change. */
  async persist<T>(
    activity: Activity,
    until: AbortSignal,
    work: (isRetry: boolean) => Promise<T>,
    publish?: (hold: Hold | undefined) => Promise<void>,
  ): Promise<T> {
    for (let failures = 0; ; failures++) {
      try {
        const result = await work(failures > 0);
        if (this.clear(activity)) await publish?.(undefined);
        return result;
      } catch (error) {
        if (!(error instanceof Fault) || error.code === 'fenced') throw error;
        if (until.aborted) throw new Interrupted(error);
        const hold = this.raise(activity, error);
        if (hold) await publish?.(hold);
        await pause(backoffMs(failures), until);
        if (until.aborted) throw new Interrupted(error);
      }
    }
  }
}
