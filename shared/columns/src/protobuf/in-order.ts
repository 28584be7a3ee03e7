import { generate, ifShortVarint, ifToken, MOST_GENERATED_FIELDS, objectOf } from '../binary/generated.ts';
import { MemberNames } from '../binary/member-names.ts';
import { INTEGER } from '../types/tokens.ts';
import type { Writer } from '../values/writer.ts';
import { type CompiledField, Message, type TryRead } from './message.ts';
import { GROUP, SIZED, VARINT } from './wire.ts';

/** The generated function has three variables a field, and this keeps its frames well within the stack. */
const MAX_DEPTH = 16;

/** Takes the two words of each field in turn. */
export type WriteWords = (out: Writer, ...words: number[]) => void;

/**
 * Nearly every writer sends each field once, in the order of their numbers. This generates straight-line code for just
 * that case, which needs no frame. It reads all the fields before it writes any, so anything else can still go to the
 * scanner.
 */
export function inOrderReader(fields: readonly CompiledField[], writeWords?: WriteWords): TryRead | undefined {
  if (fields.length > MOST_GENERATED_FIELDS || fields.some(({ wireType }) => wireType === GROUP)) return undefined;
  const byNumber = [...fields.entries()].sort(([, a], [, b]) => a.number - b.number);
  const oneofs = new Set(fields.map(({ oneofSlot }) => oneofSlot).filter((slot) => slot >= 0));
  const source = `
    ${fields.map((_, i) => `const field${i} = fields[${i}], type${i} = field${i}.single, write${i} = type${i}?.write;`).join('\n')}
    return function readInOrder(wire, out, at, end) {
      if (wire.depth > ${MAX_DEPTH}) return false;
      const { bytes, view } = wire;
      ${[...oneofs].map((slot) => `let chosen${slot} = false;`).join('\n')}
      ${byNumber.map(([i, field]) => readSource(field, i)).join('\n')}
      if (at !== end) return false;
      ${writeWords ? `writeWords(out, ${fields.map((_, i) => `low${i}, high${i}`).join()});` : objectOf(fields.map(memberSource))}
      return true;
    };`;
  return generate(source, new MemberNames(fields.map(({ name }) => name)), { fields, writeWords });
}

/** A single value leaves its two words in `low` and `high`, and a list or a map where its run starts and ends. */
function readSource(field: CompiledField, i: number): string {
  const { number, wireType, oneofSlot } = field;
  const tagSize = tagBytes(number, wireType).length;
  const isTag = (type: number): string =>
    tagBytes(number, type)
      .map((byte, offset) => `bytes[at + ${offset}] === ${byte}`)
      .join(' && ');
  if (field.single === undefined) {
    return `const low${i} = at;
      while (at < end && (${isTag(wireType)} || ${field.packable && isTag(SIZED)})) {
        wire.at = at + ${tagSize}; wire.value(bytes[at]); at = wire.at;
      }
      const high${i} = at;`;
  }
  return `let has${i} = false, low${i} = 0, high${i} = 0;
    if (at < end && ${isTag(wireType)}) {
      ${oneofSlot < 0 ? '' : `if (chosen${oneofSlot}) return false; chosen${oneofSlot} = true;`}
      has${i} = true; at += ${tagSize};
      ${valueSource(wireType, `low${i}`, `high${i}`)}
    }
    ${field.whenAbsent === 'malformed' ? 'else return false;' : ''}`;
}

/** Short numbers and lengths are read in place. One that overruns the message is caught where `at` must equal `end`. */
function valueSource(wireType: number, low: string, high: string): string {
  const byWire = `{ wire.at = at; ${low} = wire.value(${wireType}); ${high} = wire.high; at = wire.at; }`;
  if (wireType === SIZED)
    return `if (bytes[at] < 0x80) { ${low} = at + 1; at = ${high} = ${low} + bytes[at]; } else ${byWire}`;
  if (wireType !== VARINT) return byWire;
  return ifShortVarint(
    `${low} = bits; at = next;`,
    `wire.at = at; ${low} = wire.varint(); ${high} = wire.high; at = wire.at;`,
  );
}

function memberSource(field: CompiledField, i: number): string {
  return `${field.whenAbsent === 'missing' ? `if (has${i})` : ''} { ${writeSource(field, i)} }`;
}

function writeSource({ single, writeDefault }: CompiledField, i: number): string {
  const to = `const to = places[${i}].begin();`;
  const words = `low${i}, high${i}`;
  if (single === undefined) {
    return `${to} const slot = wire.pushRun(${words}); field${i}.write(wire, to, slot); wire.popFrame(slot);`;
  }
  if (single instanceof Message) {
    return `${to} if (!type${i}.readInOrder(wire, to, ${words})) type${i}.readInAnyOrder(wire, to, ${words});`;
  }
  const write = `write${i}(to, ${words}, bytes);`;
  if (writeDefault) return `${to} if (has${i}) ${write} else field${i}.writeDefault(to);`;
  if (single.plain === undefined) return `${to} ${write}`;
  const token =
    single.plain === 'text'
      ? ifToken(i, 'true', `low${i}`, `high${i}`)
      : ifToken(i, `(low${i} >> 31 | high${i}) === 0`, `low${i}`, INTEGER);
  return `${token} else { ${to} ${write} }`;
}

function tagBytes(number: number, wireType: number): number[] {
  const bytes = [];
  let rest = number * 8 + wireType;
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes.push((rest % 0x80) | 0x80);
  return [...bytes, rest];
}
