import { Malformed } from '../binary/wire.ts';
import { ProtobufWire, SIZED } from './wire.ts';

/** Runs take 12 bytes each, and only fields that take turns make more than one a field. */
const MAX_WORDS = 1 << 22;
const MAX_DENSE_NUMBER = 1023;
export const SLOT_WORDS = 3;

/** How a field is known on the wire, and where a scan notes it. */
export interface FieldLayout {
  readonly name: string;
  readonly number: number;
  readonly wireType: number;
  /** A repeated scalar, which may also come packed. */
  readonly packable: boolean;
  /** Every occurrence counts, as for lists, maps and messages; otherwise only the last. */
  readonly gathers: boolean;
  /**
   * Where its words start in the frame. The first is 0 if it is absent. The other two are its value, or for a field
   * that gathers, its first and last run.
   */
  readonly slot: number;
  /** The word that says which member of its oneof came last, or -1. */
  readonly oneofSlot: number;
}

export type Visit<Target> = (wire: Scanner, target: Target, tag: number, low: number, high: number) => void;

export class MessageLayout {
  /** The words in a frame. */
  size = 0;
  private readonly dense: (FieldLayout | undefined)[] = [];
  private readonly sparse: Map<number, FieldLayout> = new Map();

  reserve(words: number): number {
    this.size += words;
    return this.size - words;
  }

  add(field: FieldLayout): void {
    if (field.number > MAX_DENSE_NUMBER) this.sparse.set(field.number, field);
    else this.dense[field.number] = field;
  }

  find(number: number): FieldLayout | undefined {
    return number < this.dense.length ? this.dense[number] : this.sparse.get(number);
  }
}

/**
 * Fields come in any order, may be repeated, and may be absent. So a message is first scanned into a frame that says
 * what each field holds, and its values are then read in the schema's order, once each. Frames form a stack in `words`.
 */
export class Scanner extends ProtobufWire {
  /** Replaced as it grows, so never keep it across a read. */
  words: Int32Array = new Int32Array(256);
  private top = 1;

  override open(bytes: Buffer, start: number, end: number): void {
    super.open(bytes, start, end);
    this.top = 1;
  }

  pushFrame(layout: MessageLayout): number {
    const { size } = layout;
    const frame = this.allocate(size);
    const { words } = this;
    for (let word = 0; word < size; word++) words[frame + word] = 0;
    return frame;
  }

  /** A frame of one slot, for a field whose occurrences are all between `start` and `end`. */
  pushRun(start: number, end: number): number {
    const slot = this.allocate(SLOT_WORDS);
    this.words[slot] = 0;
    this.addToRun(slot, start, end);
    return slot;
  }

  popFrame(frame: number): void {
    this.top = frame;
  }

  /** Adds the fields between `start` and `end` to the frame, and says whether the layout knew any of them. */
  scan(layout: MessageLayout, frame: number, start: number, end: number): boolean {
    let knewAny = false;
    for (this.at = start; this.at < end; ) if (this.scanField(layout, frame)) knewAny = true;
    if (this.at > end) throw new Malformed('a field runs past the end of the message that holds it');
    return knewAny;
  }

  /** Calls `visit` with the tag and the two words of each occurrence of a field that gathers. */
  forEach<Target>(slot: number, target: Target, visit: Visit<Target>): void {
    if (this.words[slot] === 0) return;
    for (let run = this.words[slot + 1]!; run !== 0; run = this.words[run + 2]!) {
      const end = this.words[run + 1]!;
      for (let next = this.words[run]!; next < end; ) {
        this.at = next;
        const tag = this.uint32();
        const low = this.value(tag);
        next = this.at;
        visit(this, target, tag, low, this.high);
      }
    }
  }

  private scanField(layout: MessageLayout, frame: number): boolean {
    const start = this.at;
    const tag = this.tag();
    const low = this.value(tag);
    const field = layout.find(tag >>> 3);
    if (field === undefined) return false;
    if ((tag & 7) !== field.wireType && !(field.packable && (tag & 7) === SIZED)) throw wrongType(field, tag);
    const slot = frame + field.slot;
    if (field.oneofSlot >= 0) this.choose(frame + field.oneofSlot, slot);
    if (field.gathers) this.addToRun(slot, start, this.at);
    else this.note(slot, low, this.high);
    return true;
  }

  private note(slot: number, low: number, high: number): void {
    const { words } = this;
    words[slot] = 1;
    words[slot + 1] = low;
    words[slot + 2] = high;
  }

  private choose(oneofSlot: number, slot: number): void {
    const earlier = this.words[oneofSlot]!;
    if (earlier !== 0 && earlier !== slot) this.words[earlier] = 0;
    this.words[oneofSlot] = slot;
  }

  /** A run is a stretch of occurrences with no other field between them: its start, its end and the next run. */
  private addToRun(slot: number, start: number, end: number): void {
    const last = this.words[slot] === 0 ? 0 : this.words[slot + 2]!;
    if (last !== 0 && this.words[last + 1] === start) {
      this.words[last + 1] = end;
      return;
    }
    const run = this.allocate(3);
    const { words } = this;
    words[run] = start;
    words[run + 1] = end;
    words[run + 2] = 0;
    words[last === 0 ? slot + 1 : last + 2] = run;
    words[slot] = 1;
    words[slot + 2] = run;
  }

  private allocate(size: number): number {
    const start = this.top;
    this.top += size;
    if (this.top > this.words.length) this.grow();
    return start;
  }

  private grow(): void {
    if (this.top > MAX_WORDS) throw new Malformed('its repeated fields take turns over a million times');
    const larger = new Int32Array(Math.min(this.top * 2, MAX_WORDS));
    larger.set(this.words);
    this.words = larger;
  }
}

/** Protobuf's own libraries skip such a field, which would store a zero in place of the value that was sent. */
function wrongType(field: FieldLayout, tag: number): Malformed {
  return new Malformed(`field ${field.name} has the wire type ${tag & 7}, and the schema says ${field.wireType}`);
}
