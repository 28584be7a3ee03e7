import { generate, ifShortVarint, ifToken, MOST_GENERATED_FIELDS, objectOf } from '../binary/generated.ts';
import type { MemberNames } from '../binary/member-names.ts';
import type { Read } from '../binary/wire.ts';
import { INTEGER } from '../types/tokens.ts';
import type { AvroWire } from './wire.ts';

export interface RecordField {
  readonly read: Read<AvroWire>;
  /** Set if its usual values can be tokens. */
  readonly plain?: 'text' | 'integer';
  /** In a union, the branch that has those values. It must be below 64, so that it takes one byte. */
  readonly branch?: number;
}

export function recordReader(names: MemberNames, fields: readonly RecordField[]): Read<AvroWire> {
  const reads = fields.map(({ read }) => read);
  if (fields.length > MOST_GENERATED_FIELDS) return loopingReader(names, reads);
  const source = `
    ${fields.map((_, i) => `const read${i} = reads[${i}];`).join('\n')}
    return function readRecord(wire, out) {
      const { bytes, view, end, at: start } = wire;
      let at = start;
      ${objectOf(fields.map(fieldSource))}
      wire.at = at;
      if (at === start) wire.countEmpty(${fields.length});
    };`;
  return generate(source, names, { reads });
}

/** Whatever is not a token, the field's own reader reads from its start. */
function fieldSource({ plain, branch }: RecordField, i: number): string {
  const read = `wire.at = at; read${i}(wire, places[${i}].begin()); at = wire.at;`;
  if (plain === undefined) return read;
  const done = `break field${i};`;
  const token =
    plain === 'integer'
      ? ifToken(i, 'true', '(bits >> 1) ^ (0 - (bits & 1))', INTEGER, `at = next; ${done}`)
      : ifToken(i, '(bits & 1) === 0 && next + (bits >> 1) <= end', 'next', '(at = next + (bits >> 1))', done);
  const attempt = ifShortVarint(token, '');
  const inBranch = `if (at < end && bytes[at] === ${Number(branch) * 2}) { at++; ${attempt} at--; }`;
  return `field${i}: { ${branch === undefined ? attempt : inBranch} ${read} }`;
}

function loopingReader(names: MemberNames, reads: readonly Read<AvroWire>[]): Read<AvroWire> {
  return (wire, out) => {
    const start = wire.at;
    wire.enter();
    const members = out.beginObject();
    const places = names.placesIn(members);
    for (let index = 0; index < reads.length; index++) reads[index]!(wire, places[index]!.begin());
    members.endObject();
    wire.leave();
    if (wire.at === start) wire.countEmpty(reads.length);
  };
}
