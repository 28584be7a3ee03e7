import { randomInt } from 'node:crypto';
import { ByteBuffer, viewOf } from './bytes.ts';
import { NumberList } from './lists.ts';

// Unknown to producers, so that they cannot choose values that collide.
const SEED = randomInt(2 ** 30);
const FIRST_SLOTS = 64;

/** Numbers distinct byte strings from 0, in the order that they were added. */
export class ByteTable {
  readonly data: ByteBuffer = new ByteBuffer();
  readonly ends: NumberList = new NumberList();
  /** Pairs of a hash and an entry's number plus one. */
  private slots: Int32Array = new Int32Array(FIRST_SLOTS * 2);
  private missedHash = 0;

  get size(): number {
    return this.ends.length;
  }

  /** The entry's number, or -1. */
  find(bytes: Buffer, start: number, end: number): number {
    return this.findViewed(viewOf(bytes), start, end);
  }

  findViewed(view: DataView, start: number, end: number): number {
    const hash = hashBytes(view, start, end, SEED);
    const { slots } = this;
    const mask = slots.length - 2;
    for (let slot = (hash << 1) & mask; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] === hash && this.holds(slots[slot + 1]! - 1, view, start, end)) return slots[slot + 1]! - 1;
    }
    this.missedHash = hash;
    return -1;
  }

  intern(bytes: Buffer, start: number, end: number): number {
    const found = this.find(bytes, start, end);
    return found >= 0 ? found : this.add(bytes, start, end);
  }

  clear(): void {
    this.data.length = 0;
    this.ends.length = 0;
    this.slots = new Int32Array(FIRST_SLOTS * 2);
  }

  private add(bytes: Buffer, start: number, end: number): number {
    this.data.copy(bytes, start, end);
    this.ends.push(this.data.length);
    if (this.size * 4 > this.slots.length) {
      const old = this.slots;
      this.slots = new Int32Array(old.length * 2);
      for (let slot = 0; slot < old.length; slot += 2) if (old[slot + 1] !== 0) this.place(old[slot]!, old[slot + 1]!);
    }
    this.place(this.missedHash, this.size);
    return this.size - 1;
  }

  private place(hash: number, value: number): void {
    const mask = this.slots.length - 2;
    let slot = (hash << 1) & mask;
    while (this.slots[slot + 1] !== 0) slot = (slot + 2) & mask;
    this.slots[slot] = hash;
    this.slots[slot + 1] = value;
  }

  private holds(entry: number, view: DataView, start: number, end: number): boolean {
    const at = this.ends.startOf(entry);
    const size = end - start;
    if (this.ends.values[entry]! - at !== size) return false;
    const own = this.data.view;
    if (size < 4) {
      for (let i = 0; i < size; i++) if (own.getUint8(at + i) !== view.getUint8(start + i)) return false;
      return true;
    }
    const last = size - 4;
    for (let i = 0; i < last; i += 4) if (own.getInt32(at + i, true) !== view.getInt32(start + i, true)) return false;
    return own.getInt32(at + last, true) === view.getInt32(start + last, true);
  }
}

export function hashBytes(view: DataView, start: number, end: number, seed: number): number {
  let hash = seed ^ (end - start);
  if (end - start < 4) {
    for (let i = start; i < end; i++) hash = mixIn(hash, view.getUint8(i));
    return hash;
  }
  const last = end - 4;
  for (let i = start; i < last; i += 4) hash = mixIn(hash, view.getInt32(i, true));
  return mixIn(mixIn(hash, view.getInt32(last, true)), 0);
}

export function mixIn(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}
