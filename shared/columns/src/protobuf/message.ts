import type { Writer } from '../values/writer.ts';
import type { Scalar } from './scalars.ts';
import { type FieldLayout, MessageLayout, type Scanner } from './scanner.ts';

/** Writes what a scan found: a field from its slot, or a message from its frame. */
export type WriteFound = (wire: Scanner, out: Writer, word: number) => void;

/** Reads a message in one go. If it returns false it has written nothing. */
export type TryRead = (wire: Scanner, out: Writer, start: number, end: number) => boolean;

export interface CompiledField extends FieldLayout {
  /** A missing field leaves its column to the table's DEFAULT. */
  readonly whenAbsent: 'default' | 'missing' | 'malformed';
  readonly write: WriteFound;
  /** Its type, unless it is a list or a map. */
  readonly single: Scalar | Message | undefined;
  /** Undefined unless the schema declares a default. */
  readonly writeDefault: ((out: Writer) => void) | undefined;
}

/** A compiled message type. It exists before its readers do, since its fields may refer back to it. */
export class Message {
  readonly layout: MessageLayout = new MessageLayout();
  write: WriteFound = () => {};
  readInOrder: TryRead = () => false;

  /** False if it has fields, and all are unknown. */
  readInAnyOrder(wire: Scanner, out: Writer, start: number, end: number): boolean {
    const frame = wire.pushFrame(this.layout);
    const knewAny = wire.scan(this.layout, frame, start, end);
    this.write(wire, out, frame);
    wire.popFrame(frame);
    return knewAny || start === end;
  }
}
