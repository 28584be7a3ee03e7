import type { Spelling } from '../workload.ts';

export const PRETTY: Spelling = {
  name: 'pretty',
  hex: true,
  prepare: () => (json) => Buffer.from(JSON.stringify(JSON.parse(json), null, 2)).toString('hex'),
};

/** A number that looks random, and is the same in every run. */
function scrambled(seed: number): number {
  const mixed = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d);
  return Math.imul(mixed ^ (mixed >>> 12), 0x297a2d39) >>> 8;
}

/** For flat objects with no comma in a value. */
const membersOf = (json: string): string[] => json.slice(1, -1).split(',');

export const SHUFFLED: Spelling = {
  name: 'shuffled',
  prepare: () => (json, index) => {
    const members = membersOf(json);
    for (let last = members.length - 1; last > 0; last--) {
      const other = scrambled(index * members.length + last) % (last + 1);
      [members[last], members[other]] = [members[other] as string, members[last] as string];
    }
    return `{${members}}`;
  },
};

const UNKNOWN = ['"sdk":"web-4.2.1"', '"debug":{"sampled":true,"hops":[1,2,3]}', '"retry":0', '"referrer":null'];

/** Leaves out zeros and empty strings, and puts in one or two keys that name no column. */
export const SPARSE: Spelling = {
  name: 'sparse',
  prepare: () => (json, index) => {
    const members = membersOf(json).filter((member) => !member.endsWith(':0') && !member.endsWith(':""'));
    const first = scrambled(index) % UNKNOWN.length;
    members.splice(scrambled(~index) % members.length, 0, ...UNKNOWN.slice(first, first + 1 + (index % 2)));
    return `{${members}}`;
  },
};

/** Some letters as `\u` escapes, as Python writes them, and the others as UTF-8. */
export const PARTLY_ASCII: Spelling = {
  name: 'partly ASCII',
  prepare: () => (json) => json.replaceAll('ü', '\\u00fc').replaceAll('🙂', '\\ud83d\\ude42'),
};
