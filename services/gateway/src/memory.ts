/** A room holds two blocks, one filling and one in flight, and two fetches. */
const BLOCK_SHARE = 7 / 16;
const FETCH_SHARE = 1 / 16;
/** The part of the budget that is divided between the streams for good. The rest is lent to the busy ones. */
const OWN_SHARE = 1 / 4;
/** More busy streams than this take turns, since ClickHouse takes a few large blocks far more cheaply than many small ones. */
const MOST_TURNS = 8;
/** A stream that keeps a loan this long after it was called in is not waited for. */
const OVERDUE_MS = 10_000;
const LOOK_AGAIN_MS = 250;

export interface Tenant {
  /** A held stream cannot give its loan back. */
  isHeld(): boolean;
  /** `isWanted` has turned true. */
  onWanted(): void;
}

interface Request {
  readonly room: Room;
  readonly isBehind: boolean;
  grant(): void;
}

/**
 * The memory that one thread's streams share. Each has a room of its own, which needs nobody's leave, so none can be
 * starved or locked out. A room grows by loans from the common pool, and they are called in when another stream waits.
 */
export class MemoryBudget {
  private readonly loans = new Map<Room, { bytes: number; calledAt?: number }>();
  private queue: Request[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private bytes: number,
    readonly streams: number,
  ) {}

  get ownBytes(): number {
    return this.streams === 1 ? this.bytes : (this.bytes * OWN_SHARE) / this.streams;
  }

  resize(bytes: number): void {
    this.bytes = bytes;
    this.settle();
  }

  lentTo(room: Room): number {
    return this.loans.get(room)?.bytes ?? 0;
  }

  isCalledIn(room: Room): boolean {
    return this.loans.get(room)?.calledAt !== undefined;
  }

  /** True if it lent `bytes` more. No stream gets over half of the pool, or one that is then held would keep it all. */
  lendIfFree(room: Room, bytes: number): boolean {
    const more = Math.min(bytes, this.pool / 2 - this.lentTo(room));
    const isFree = this.queue.length === 0 && more > 0 && more <= this.free;
    if (isFree) this.lend(room, more);
    return isFree;
  }

  /** A room that has much less than its turn would give may wait for one. The loan can be small, or nothing. */
  request(request: Request): void {
    if (this.lentTo(request.room) > this.turn / 2) request.grant();
    else this.queue.push(request);
    this.settle();
  }

  /** Ends a room's loan and its wait. */
  repay(room: Room): void {
    this.loans.delete(room);
    this.withdraw(room);
  }

  withdraw(room: Room): void {
    this.queue = this.queue.filter((request) => request.room !== room);
    this.settle();
  }

  private get pool(): number {
    return this.bytes - this.ownBytes * this.streams;
  }

  private get free(): number {
    let free = this.pool;
    for (const { bytes } of this.loans.values()) free -= bytes;
    return free;
  }

  private get turn(): number {
    const busy = new Set([...this.loans.keys(), ...this.queue.map(({ room }) => room)]).size;
    return Math.floor(this.pool / Math.min(Math.max(busy, 2), MOST_TURNS));
  }

  private lend(room: Room, bytes: number): void {
    if (bytes > 0) this.loans.set(room, { bytes: this.lentTo(room) + bytes });
  }

  /** Serves the queue in order, for as long as there is memory, or none to wait for. */
  private settle(): void {
    for (let [next] = this.queue; next; [next] = this.queue) {
      const toTurn = this.turn - this.lentTo(next.room);
      const wanted = next.isBehind ? toTurn : Math.min(next.room.bytes, toTurn);
      if (wanted > this.free && this.expectsRepayment()) break;
      this.lend(next.room, Math.min(wanted, this.free));
      this.queue.shift();
      next.grant();
    }
    const isShort = this.queue.length > 0 || this.free < 0;
    for (const [room, loan] of this.loans) {
      const isNews = isShort && loan.calledAt === undefined;
      loan.calledAt = isShort ? (loan.calledAt ?? Date.now()) : undefined;
      if (isNews) room.tenant.onWanted();
    }
    clearTimeout(this.timer);
    if (this.queue.length > 0) this.timer = setTimeout(() => this.settle(), LOOK_AGAIN_MS);
  }

  private expectsRepayment(): boolean {
    const waiting = new Set(this.queue.map(({ room }) => room));
    return [...this.loans].some(
      ([room, { calledAt = Date.now() }]) =>
        !waiting.has(room) && !room.tenant.isHeld() && Date.now() - calledAt < OVERDUE_MS,
    );
  }
}

/** One stream's part of the budget, for one term. A loan outlasts its blocks, as the buffers that they grew do. */
export class Room {
  constructor(
    private readonly budget: MemoryBudget,
    readonly tenant: Tenant,
  ) {}

  get bytes(): number {
    return this.budget.ownBytes + this.budget.lentTo(this);
  }

  get blockBytes(): number {
    return Math.floor(this.bytes * BLOCK_SHARE);
  }

  get fetchBytes(): number {
    return Math.floor(this.bytes * FETCH_SHARE);
  }

  /** Others wait: the stream should finish its blocks, free their buffers and `repay`. */
  get isWanted(): boolean {
    return this.budget.isCalledIn(this);
  }

  /** Doubles the room if that keeps nobody waiting. Or else it asks for a turn, and gives a promise if that takes time. */
  grow(isBehind: boolean, until: AbortSignal): Promise<void> | undefined {
    if (until.aborted || this.budget.lendIfFree(this, Math.ceil(this.bytes))) return undefined;
    let isGranted = false;
    const granted = new Promise<void>((resolve) => {
      const grant = (): void => {
        isGranted = true;
        until.removeEventListener('abort', giveUp);
        resolve();
      };
      const giveUp = (): void => {
        this.budget.withdraw(this);
        resolve();
      };
      until.addEventListener('abort', giveUp, { once: true });
      this.budget.request({ room: this, isBehind, grant });
    });
    return isGranted ? undefined : granted;
  }

  repay(): void {
    this.budget.repay(this);
  }
}
