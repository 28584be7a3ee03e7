import { Malformed } from '../binary/wire.ts';
import type { Elements, Members, Writer } from '../values/writer.ts';
import type { Message, WriteFound } from './message.ts';
import type { Scalar } from './scalars.ts';
import type { MessageLayout, Visit } from './scanner.ts';

const keyText = Buffer.alloc(20);

export function scalarField({ write }: Scalar, writeDefault?: (out: Writer) => void): WriteFound {
  return ({ words, bytes }, out, slot) => {
    if (writeDefault !== undefined && words[slot] === 0) writeDefault(out);
    else write(out, words[slot + 1]!, words[slot + 2]!, bytes);
  };
}

/** Several occurrences of one message are merged, by scanning them all into one frame. */
export function messageField(message: Message): WriteFound {
  const merge: Visit<number> = (wire, frame, _, start, end) => wire.scan(message.layout, frame, start, end);
  return (wire, out, slot) => {
    const frame = wire.pushFrame(message.layout);
    wire.forEach(slot, frame, merge);
    message.write(wire, out, frame);
    wire.popFrame(frame);
  };
}

export function scalarListField({ write, wireType }: Scalar): WriteFound {
  return listField((wire, elements, tag, low, high) => {
    if ((tag & 7) === wireType) {
      write(elements.element(), low, high, wire.bytes);
      return;
    }
    for (wire.at = low; wire.at < high; ) write(elements.element(), wire.value(wireType), wire.high, wire.bytes);
    if (wire.at > high) throw new Malformed('a packed list ends in the middle of a value');
  });
}

export function messageListField(message: Message): WriteFound {
  return listField((wire, elements, _, start, end) => {
    const out = elements.element();
    if (!message.readInOrder(wire, out, start, end)) message.readInAnyOrder(wire, out, start, end);
  });
}

function listField(readOccurrence: Visit<Elements>): WriteFound {
  return (wire, out, slot) => {
    wire.enter();
    const elements = out.beginArray();
    wire.forEach(slot, elements, readOccurrence);
    elements.endArray();
    wire.leave();
  };
}

/** Each entry is a message with the key as field 1 and the value as field 2, either of which may be absent. */
export function mapField(entry: MessageLayout, keyOf: Scalar['key'], writeValue: WriteFound): WriteFound {
  const keySlot = entry.find(1)!.slot;
  const valueSlot = entry.find(2)!.slot;

  const readEntry: Visit<Members> = (wire, members, _, start, end) => {
    const frame = wire.pushFrame(entry);
    wire.scan(entry, frame, start, end);
    const low = wire.words[frame + keySlot + 1]!;
    const high = wire.words[frame + keySlot + 2]!;
    const out = keyOf
      ? members.member(keyText, 0, keyText.write(String(keyOf(low, high)), 'latin1'))
      : members.member(wire.bytes, low, high);
    writeValue(wire, out, frame + valueSlot);
    wire.popFrame(frame);
  };

  return (wire, out, slot) => {
    wire.enter();
    const members = out.beginObject();
    wire.forEach(slot, members, readEntry);
    members.endObject();
    wire.leave();
  };
}
