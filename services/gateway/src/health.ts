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

/** How one group member stands. */
export interface MemberState {
  readonly isStarted: boolean;
  readonly isPaused: boolean;
  readonly partitions: number;
  readonly hold?: Hold;
}

export const NOT_STARTED: MemberState = { isStarted: false, isPaused: false, partitions: 0 };

function gravest(holds: readonly Hold[]): Hold | undefined {
  return holds.find(({ kind }) => kind !== 'passing') ?? holds.toSorted((a, b) => a.since - b.since)[0];
}

/** What, if anything, keeps one stream from going on. The main thread's speaks for every worker of the process. */
export class Health {
  private readonly listeners = new Set<(state: MemberState) => void>();
  private own: MemberState = NOT_STARTED;
  private readonly holds = new Map<Activity, Hold>();
  private readonly workers = new Map<number, MemberState>();

  constructor(private readonly report: Report) {}

  /** True once the stream has joined its group and checked its tables. */
  get isStarted(): boolean {
    return this.members.every(({ isStarted }) => isStarted);
  }

  set isStarted(isStarted: boolean) {
    this.update({ isStarted });
  }

  get isPaused(): boolean {
    return this.members.some(({ isPaused }) => isPaused);
  }

  /** How many the process owns. */
  get partitions(): number {
    return this.members.reduce((sum, { partitions }) => sum + partitions, 0);
  }

  /** The gravest. */
  get hold(): Hold | undefined {
    return gravest(this.members.flatMap(({ hold }) => hold ?? []));
  }

  /** The gravest of this thread's own member. */
  get ownHold(): Hold | undefined {
    return this.own.hold;
  }

  get isReady(): boolean {
    return this.isStarted && !(this.hold && isSerious(this.hold));
  }

  holdIn(activity: Activity): Hold | undefined {
    return this.holds.get(activity);
  }

  /** Hears of every change to this thread's own state, and of each failed try. Returns a function that removes it. */
  listen(listener: (state: MemberState) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  update(change: Partial<MemberState>): void {
    this.own = { ...this.own, ...change, hold: gravest([...this.holds.values()]) };
    for (const listener of this.listeners) listener(this.own);
  }

  /** Takes in a worker's state, or forgets a worker that has ended. */
  mirror(worker: number, state: MemberState | undefined): void {
    const wasHeld = this.hold !== undefined;
    if (state) this.workers.set(worker, state);
    else this.workers.delete(worker);
    if (state && wasHeld && !this.hold) this.report({ event: 'resumed' });
  }

  /** Gives the hold if it is news. */
  raise(activity: Activity, fault: Fault): Hold | undefined {
    const before = this.holds.get(activity);
    const hold = holdOf(fault, before?.since);
    this.holds.set(activity, hold);
    this.update({});
    // Messages carry figures that change from try to try.
    const gist = ({ code, message }: Hold): string => code + message.replace(/[\d.]+/g, '');
    if (before && gist(before) === gist(hold)) return undefined;
    this.report({ event: 'held', hold });
    return hold;
  }

  /** True if the activity was held. */
  clear(activity: Activity): boolean {
    if (!this.holds.delete(activity)) return false;
    this.update({});
    if (!this.hold) this.report({ event: 'resumed' });
    return true;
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

  private get members(): MemberState[] {
    return [this.own, ...this.workers.values()];
  }
}
