import { Malformed } from '../binary/wire.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import { SCALARS, type Scalar } from './scalars.ts';
import type { MessageLayout, Scanner } from './scanner.ts';
import { SIZED } from './wire.ts';

/** Writes what a scan found: a field from its slot, or a message from its frame. */
export type WriteFound = (wire: Scanner, out: Writer, word: number) => void;

export interface Message {
  readonly layout: MessageLayout;
  /** Set once its fields are compiled, which may refer back to it. */
  write: WriteFound;
}

const keyText = Buffer.alloc(20);

export function scalarField({ read, absent }: Scalar, declaredDefault: string | undefined): WriteFound {
  const writeAbsent = absent(declaredDefault);
  return (wire, out, slot) => {
    if (wire.seek(slot)) read(wire, out);
    else writeAbsent(out);
  };
}

/** Several occurrences of one message are merged, by scanning them all into one frame. */
export function messageField(message: Message): WriteFound {
  const merge = (wire: Scanner, frame: number, tag: number): void => wire.scanEmbedded(message.layout, frame, tag);
  return (wire, out, slot) => {
    const frame = wire.pushFrame(message.layout);
    wire.forEach(slot, frame, merge);
    message.write(wire, out, frame);
    wire.popFrame(frame);
  };
}

export function scalarListField({ read, wireType }: Scalar): WriteFound {
  return listField((wire, elements, tag) => {
    if (wireType === SIZED || (tag & 7) !== SIZED) {
      read(wire, elements.element());
      return;
    }
    const start = wire.sized();
    const end = wire.at;
    for (wire.at = start; wire.at < end; ) read(wire, elements.element());
    if (wire.at > end) throw new Malformed('a packed list ends in the middle of a value');
  });
}

export function messageListField(message: Message): WriteFound {
  return listField((wire, elements, tag) => {
    const frame = wire.pushFrame(message.layout);
    wire.scanEmbedded(message.layout, frame, tag);
    const next = wire.at;
    message.write(wire, elements.element(), frame);
    wire.popFrame(frame);
    wire.at = next;
  });
}

function listField(readOccurrence: (wire: Scanner, elements: Elements, tag: number) => void): WriteFound {
  return (wire, out, slot) => {
    wire.enter();
    const elements = out.beginArray();
    wire.forEach(slot, elements, readOccurrence);
    elements.endArray();
    wire.leave();
  };
}

/** Each entry is a message with the key as field 1 and the value as field 2, either of which may be absent. */
export function mapField(entry: MessageLayout, keyType: string, writeValue: WriteFound): WriteFound {
  const keySlot = entry.find(1)!.slot;
  const valueSlot = entry.find(2)!.slot;
  const readKey = SCALARS[keyType]!.key;
  const absentKey = Buffer.from(keyType === 'string' ? '' : keyType === 'bool' ? 'false' : '0');

  function beginMember(wire: Scanner, members: Members, slot: number): Writer {
    if (!wire.seek(slot)) return members.member(absentKey, 0, absentKey.length);
    if (readKey === undefined) return members.member(wire.bytes, wire.sized(), wire.at);
    return members.member(keyText, 0, keyText.write(String(readKey(wire)), 'latin1'));
  }

  function readEntry(wire: Scanner, members: Members, tag: number): void {
    const frame = wire.pushFrame(entry);
    wire.scanEmbedded(entry, frame, tag);
    const next = wire.at;
    writeValue(wire, beginMember(wire, members, frame + keySlot), frame + valueSlot);
    wire.popFrame(frame);
    wire.at = next;
  }

  return (wire, out, slot) => {
    wire.enter();
    const members = out.beginObject();
    wire.forEach(slot, members, readEntry);
    members.endObject();
    wire.leave();
  };
}
