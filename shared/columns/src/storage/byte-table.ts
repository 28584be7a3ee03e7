import { randomInt } from 'node:crypto';
import { ByteBuffer, viewOf } from './bytes.ts';
import { NumberList } from './lists.ts';

// Unknown to producers, so that they cannot choose values that collide.
const SEED = randomInt(2 ** 30);
const FIRST_SLOTS = 64;
/** An entry's hash, its number plus one, where it starts and its size. */
const SLOT_WORDS = 4;

/** Numbers distinct byte strings from 0, in the order that they were added. */
export class ByteTable {
  readonly data: ByteBuffer = new ByteBuffer();
  readonly ends: NumberList = new NumberList();
  private slots: Int32Array = new Int32Array(FIRST_SLOTS * SLOT_WORDS);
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
    const mask = slots.length - SLOT_WORDS;
    for (let slot = (hash << 2) & mask; slots[slot + 1] !== 0; slot = (slot + SLOT_WORDS) & mask) {
      if (slots[slot] !== hash || slots[slot + 3] !== end - start) continue;
      // Mixing loses nothing, so up to four bytes are decided by their hash.
      if (end - start <= 4 || areAlike(this.data.view, slots[slot + 2]!, view, start, end)) return slots[slot + 1]! - 1;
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
    this.slots = new Int32Array(FIRST_SLOTS * SLOT_WORDS);
  }

  private add(bytes: Buffer, start: number, end: number): number {
    this.data.copy(bytes, start, end);
    this.ends.push(this.data.length);
    if (this.size * 2 * SLOT_WORDS > this.slots.length) {
      const old = this.slots;
      this.slots = new Int32Array(old.length * 2);
      for (let slot = 0; slot < old.length; slot += SLOT_WORDS) {
        if (old[slot + 1] !== 0) this.place(old[slot]!, old[slot + 1]! - 1);
      }
    }
    this.place(this.missedHash, this.size - 1);
    return this.size - 1;
  }

  private place(hash: number, entry: number): void {
    const { slots, ends } = this;
    const mask = slots.length - SLOT_WORDS;
    let slot = (hash << 2) & mask;
    while (slots[slot + 1] !== 0) slot = (slot + SLOT_WORDS) & mask;
    slots[slot] = hash;
    slots[slot + 1] = entry + 1;
    slots[slot + 2] = ends.startOf(entry);
    slots[slot + 3] = ends.values[entry]! - ends.startOf(entry);
  }
}

// These two read as `copyShort` does: both ends, and what lies between them eight bytes at a time.

/** For four bytes or more. */
function areAlike(own: DataView, at: number, view: DataView, start: number, end: number): boolean {
  const last = end - start - 4;
  let differences = own.getInt32(at, true) ^ view.getInt32(start, true);
  differences |= own.getInt32(at + last, true) ^ view.getInt32(start + last, true);
  for (let i = 4; i < last; i += 8) {
    const next = Math.min(i + 4, last);
    differences |= own.getInt32(at + i, true) ^ view.getInt32(start + i, true);
    differences |= own.getInt32(at + next, true) ^ view.getInt32(start + next, true);
  }
  return differences === 0;
}

/** No two strings of the same size, up to four bytes, have the same hash. */
export function hashBytes(view: DataView, start: number, end: number, seed: number): number {
  const size = end - start;
  let hash = seed ^ (size << 24);
  let word = 0;
  if (size >= 4) {
    const last = end - 4;
    if (size > 4) hash = mixIn(hash, view.getInt32(start, true));
    for (let at = start + 4; at < last; at += 8) {
      hash = mixIn(mixIn(hash, view.getInt32(at, true)), view.getInt32(Math.min(at + 4, last), true));
    }
    word = view.getInt32(last, true);
  } else if (size > 0) {
    word = view.getUint8(start) | (view.getUint8(start + (size >> 1)) << 8) | (view.getUint8(end - 1) << 16);
  }
  return mixIn(mixIn(hash, word), 0);
}

export function mixIn(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}
