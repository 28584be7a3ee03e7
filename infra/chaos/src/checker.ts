import type { Evidence, Letter, Sum } from './evidence.ts';
import { BUCKETS, SOURCES, VIEWS } from './pipeline.ts';
import { type Acknowledged, textOf } from './traffic.ts';

export interface Expectation {
  readonly records: readonly Acknowledged[];
  /** Of the last swap. */
  readonly version: number;
  /** Every view was mended and its letters replayed. */
  readonly isMended: boolean;
  /** A target that may lack rows, since it or its view was dropped and has not been backfilled. */
  readonly gapIn?: string;
}

type Counts = Map<number, number>;
/** Notes that something is wrong with a record, or with a bucket of a sum. */
type Complain = (what: string, id: number | string) => void;

const IDS_SHOWN = 8;

/** What is wrong, in sentences. There are none if each record is, once, in every table that it should reach or in a letter. */
export function account(expectation: Expectation, evidence: Evidence): string[] {
  const complaints = new Map<string, (number | string)[]>();
  const complain: Complain = (what, id) => void (complaints.get(what)?.push(id) ?? complaints.set(what, [id]));
  const { records, version, isMended, gapIn } = expectation;
  const letters = lettersByPlace(records, evidence.openLetters, complain);
  const lettersAt = (place: string): number[] => letters.get(place) ?? [];
  const rowsOf = (table: string): readonly number[] => evidence.ids.get(table) ?? [];
  const idsOf = (chosen: readonly Acknowledged[]): number[] => chosen.map(({ id }) => id);

  const undecodable = records.filter(({ flaw }) => flaw === 'cut-off' || flaw === 'bad-value');
  compare('decode letters', idsOf(undecodable), lettersAt('decode'), complain);
  compare('table letters', idsOf(records.filter(({ flaw }) => flaw === 'refused')), lettersAt('table'), complain);
  for (const table of SOURCES) {
    const due = records.filter((record) => !record.flaw && tableOf(record) === table);
    if (table !== 'clicks') compare(table, idsOf(due), rowsOf(table), complain);
    else {
      // Any one record of an event may be the one that stays.
      const eventOf = new Map(due.map(({ id, event }) => [id, event]));
      compare(
        table,
        new Set(eventOf.values()),
        rowsOf(table).map((id) => eventOf.get(id) ?? -id),
        complain,
      );
    }
  }

  const poisoned = new Set(idsOf(records.filter(({ poisons }) => poisons.length > 0)));
  for (const { source, target, isSum } of VIEWS) {
    const lettered = lettersAt(`${target}_mv`);
    for (const id of lettered) {
      if (isMended) complain(`${target}: a letter left after the mend`, id);
      else if (!poisoned.has(id)) complain(`${target}: a letter for a clean row`, id);
    }
    if (!isSum) compare(target, new Set(rowsOf(source)), [...rowsOf(target), ...lettered], complain);
    else
      compareSums(
        target,
        new Set(rowsOf(source)),
        [...(evidence.sums.get(target) ?? []), ...lettered.map(sumOf)],
        complain,
      );
  }
  complaints.delete(`${gapIn}: lost`);
  for (const found of evidence.versions) if (found !== version) complain(`a version other than ${version}`, found);

  return Array.from(complaints, ([what, ids]) => {
    const more = ids.length > IDS_SHOWN ? ` and ${ids.length - IDS_SHOWN} more` : '';
    return `${what}: ${ids.slice(0, IDS_SHOWN).join(', ')}${more}`;
  });
}

function tableOf({ topic, kind }: Acknowledged): string | undefined {
  return { plain: topic, audit: 'audits', noise: undefined }[kind];
}

/** The ids of the records that have a letter, by its view or else its stage. */
function lettersByPlace(
  records: readonly Acknowledged[],
  letters: readonly Letter[],
  complain: Complain,
): Map<string, number[]> {
  const positionOf = ({ topic, partition, offset }: Acknowledged | Letter): string => `${topic} ${partition} ${offset}`;
  const byPosition = new Map(records.map((record) => [positionOf(record), record]));
  const places = new Set(['decode', 'table', ...VIEWS.map(({ target }) => `${target}_mv`)]);
  const byPlace = new Map(Array.from(places, (place): [string, number[]] => [place, []]));
  for (const letter of letters) {
    const record = byPosition.get(positionOf(letter));
    const ids = byPlace.get(letter.view?.split('.').at(-1) ?? letter.stage);
    if (!ids) complain('a letter for an unknown view', letter.id);
    else if (letter.row) ids.push(Number(JSON.parse(letter.value).id));
    else if (record && letter.value === textOf(record)) ids.push(record.id);
    else complain('a letter that is not the record at its offset', letter.id);
  }
  return byPlace;
}

function compare(place: string, due: Iterable<number>, found: readonly number[], complain: Complain): void {
  const counts: Counts = new Map();
  for (const id of found) counts.set(id, (counts.get(id) ?? 0) + 1);
  for (const id of due) {
    const count = counts.get(id) ?? 0;
    if (count !== 1) complain(`${place}: ${count === 0 ? 'lost' : 'doubled'}`, id);
    counts.delete(id);
  }
  for (const id of counts.keys()) complain(`${place}: not due`, id);
}

function sumOf(id: number): Sum {
  return { bucket: id % BUCKETS, n: 1, total: id };
}

function compareSums(table: string, due: Iterable<number>, found: readonly Sum[], complain: Complain): void {
  const wanted = Array.from(due, sumOf);
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    const add = (sums: readonly Sum[], field: 'n' | 'total'): number =>
      sums.reduce((sum, each) => (each.bucket === bucket ? sum + each[field] : sum), 0);
    const surplus = add(found, 'n') - add(wanted, 'n');
    if (surplus !== 0) complain(`${table}: ${surplus < 0 ? 'lost' : 'doubled'} in the buckets`, bucket);
    else if (add(found, 'total') !== add(wanted, 'total')) complain(`${table}: other rows in the buckets`, bucket);
  }
}
