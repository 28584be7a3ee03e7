import type { MemberNames } from './member-names.ts';
import { bitsOf } from './wire.ts';

// Pieces of source for the readers that are generated for a schema. They expect `wire`, `bytes`, `view`, `at` and `end`.
// Only numbers go into a source: no name or other text of the schema does.

/** V8 never optimises a function of over 60 kB of bytecode, which then runs eight times slower than a loop over the fields. */
export const MOST_GENERATED_FIELDS = 64;

/** `source` returns the reader, and can use `names` and each of `values` by its key. */
export function generate<Reader>(source: string, names: MemberNames, values: Record<string, unknown>): Reader {
  return new Function('bitsOf', 'names', ...Object.keys(values), source)(bitsOf, names, ...Object.values(values));
}

/** Runs `use` with the `bits` of the varint at `at` and the position `next` after it, unless it is long or cut short. */
export function ifShortVarint(use: string, otherwise: string): string {
  return `{
    const word = at + 4 <= end ? view.getInt32(at, true) : at < end ? bytes[at] | -256 : -1;
    const stops = ~word & 0x80808080, mask = stops ^ ((stops - 1) | 0);
    const bits = bitsOf(word & mask), next = at + 4 - (Math.clz32(mask) >> 3);
    if (stops !== 0) { ${use} } else { ${otherwise} }
  }`;
}

/** Writes an object to `out`. The sources of its members can use `places` and `ifToken`. */
export function objectOf(members: readonly string[]): string {
  return `wire.enter();
    const members = out.beginObject(), places = names.placesIn(members);
    const { place, tokens: { words }, turn } = names.run;
    let given = 0, lane;
    ${members.join('\n')}
    turn.given += given;
    members.endObject();
    wire.leave();`;
}

/** Starts an `if` that gives a member's value to its lane, where it `fits` these two words and the lane is ready. */
export function ifToken(member: number, fits: string, first: string, second: string | number, then = ''): string {
  return `if (${fits} && (lane = places[${member}].lane) !== undefined && lane.filled === place) {
    const token = (lane.start + place) | 0;
    words[token] = ${first}; words[token + 1] = ${second};
    lane.filled = (place + 2) | 0; given++; ${then}
  }`;
}
