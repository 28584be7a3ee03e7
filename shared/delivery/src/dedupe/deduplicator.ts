import { Fault, type RowList, type StreamConfig, type TableRows } from '@viewgate/core';
import type { Parcel } from '../parcel.ts';
import { keepRows, without } from '../row-lists.ts';
import { BloomFilter } from './bloom.ts';
import { repeatsAmong, type Sighting } from './decide.ts';
import { keyText, type Ledger, type Winners } from './ledger.ts';
import type { Origins } from './origins.ts';

type Tables = Parcel['tables'];

/** A new filter has room for this many blocks like the next, since loading it again reads every key. */
const BLOCKS_AHEAD = 64;
/** V8 compiles a short loop that is called often sooner, and only once. */
const ROWS_A_CALL = 256;
/** A sieve of this many bytes stays in the processor's cache, and stops most rows before a set is asked. */
const SIEVE_BYTES = 2 ** 16;

interface Candidate extends Sighting {
  readonly table: number;
  readonly row: number;
}

/** Leaves out, of these rows, the ones that their table will refuse: such a row must not win its key from a good one. */
export type Vet = (contenders: Tables) => Promise<Tables>;

function hasKey(hashes: Uint32Array, row: number): boolean {
  return (hashes[4 * row]! | hashes[4 * row + 1]! | hashes[4 * row + 2]! | hashes[4 * row + 3]!) !== 0;
}

const hashesOf = (rows: TableRows): Uint32Array => rows.keyHashes!;

/** Drops repeats of a key before the insert, since a view would count them for good. */
export class Deduplicator {
  private filter?: BloomFilter;
  private reloadAt = 0;
  private hasKeys = true;
  private isVerified = false;
  /** The server that is known to have every winner. */
  private caughtUp?: string;

  constructor(private readonly config: NonNullable<StreamConfig['dedupe']>) {}

  /** Another process may have written winners since the filter was loaded. */
  forget(): void {
    this.filter = undefined;
    this.isVerified = false;
    this.caughtUp = undefined;
  }

  async verify(ledger: Ledger): Promise<void> {
    this.isVerified ||= await ledger.exists();
    if (this.isVerified) return;
    throw new Fault(
      'setup',
      'ledger-missing',
      'The stream has `dedupe`, but no ledger yet.',
      `Run \`viewgate prepare\`, which applies: ${await ledger.createStatement()}`,
    );
  }

  /** True for the first of a run of blocks in which no row has the configured key, as when it is misspelt. */
  hasLostItsKey(tables: Tables): boolean {
    if (tables.length === 0 || !(this.config.key ?? this.config.header)) return false;
    const hadKeys = this.hasKeys;
    this.hasKeys = tables.some(({ rows, list }) => list.some((row) => hasKey(hashesOf(rows), row)));
    return hadKeys && !this.hasKeys;
  }

  /** The parcel's tables without the rows that repeat a key. */
  async dropRepeats(ledger: Ledger, { tables, origins, isReplay }: Parcel, vet: Vet): Promise<Tables> {
    if (isReplay || this.caughtUp !== ledger.server) await ledger.catchUp();
    this.caughtUp = ledger.server;
    // A replay is small and has no filter to keep up, so it asks the ledger about every key.
    const suspects = suspectKeys(tables, isReplay ? undefined : await this.filterFor(ledger, tables));
    if (suspects.length === 0) return tables;
    const contenders = rowsLike(suspects, tables);
    const [winners, valid] = await Promise.all([ledger.lookUp(suspects), vet(contenders)]);
    const byKey = new Map<string, Candidate[]>();
    for (const [table, { rows, list }] of valid.entries()) {
      for (const row of list) {
        const key = keyText(hashesOf(rows), 4 * row);
        if (!byKey.has(key)) byKey.set(key, []);
        byKey.get(key)?.push({ table, row, ...sightingOf(rows, row, origins!) });
      }
    }

    const repeats = tables.map(() => new Map<number, true>());
    for (const [key, candidates] of byKey) {
      for (const { table, row } of repeatsAmong(candidates, winners.get(key) ?? [], this.config.window))
        repeats[table]!.set(row, true);
    }
    return tables.map(({ rows, list }, table) => ({ rows, list: without(list, repeats[table]!) }));
  }

  /** Loads the filter anew when it is full, which also rids it of pruned keys. */
  private async filterFor(ledger: Ledger, tables: Tables): Promise<BloomFilter> {
    const coming = tables.reduce((sum, { list }) => sum + list.length, 0);
    if (this.filter && this.filter.size + coming <= this.reloadAt) return this.filter;
    this.filter = undefined;
    const keys = (await ledger.count()) + coming;
    const filter = new BloomFilter(Math.max(6 * keys, BLOCKS_AHEAD * coming));
    await ledger.forEachKey((first, second) => void filter.add(first, second));
    this.reloadAt = Math.max(filter.capacity, 2 * keys);
    this.filter = filter;
    return filter;
  }
}

/** The first two words of each key that the filter may have seen, here or earlier. */
function suspectKeys(tables: Tables, filter: BloomFilter | undefined): Uint32Array {
  const suspects: number[] = [];
  for (const { rows, list } of tables) {
    for (let from = 0; from < list.length; from += ROWS_A_CALL) {
      addSuspects(hashesOf(rows), list.subarray(from, from + ROWS_A_CALL), filter, suspects);
    }
  }
  return Uint32Array.from(suspects);
}

function addSuspects(hashes: Uint32Array, list: RowList, filter: BloomFilter | undefined, suspects: number[]): void {
  if (filter) for (let at = 0; at < list.length; at++) filter.prefetch(hashes[4 * list[at]!]! | 0);
  for (let at = 0; at < list.length; at++) {
    const row = list[at]!;
    const first = hashes[4 * row]! | 0;
    const second = hashes[4 * row + 1]! | 0;
    if (hasKey(hashes, row) && (!filter || filter.add(first, second))) suspects.push(first, second);
  }
}

/** The rows whose key begins as one of the suspects does. */
function rowsLike(suspects: Uint32Array, tables: Tables): Tables {
  const sieve = new Uint8Array(SIEVE_BYTES);
  const firstWords = new Set<number>();
  for (let at = 0; at < suspects.length; at += 2) {
    sieve[suspects[at]! % SIEVE_BYTES] = 1;
    firstWords.add(suspects[at]! >> 2);
  }
  return tables.map(({ rows, list }) => {
    const hashes = hashesOf(rows);
    const isLike = (row: number): boolean =>
      sieve[hashes[4 * row]! & (SIEVE_BYTES - 1)] === 1 && firstWords.has(hashes[4 * row]! >> 2) && hasKey(hashes, row);
    return { rows, list: keepRows(list, isLike) };
  });
}

function sightingOf(rows: TableRows, row: number, origins: Origins): Sighting {
  const record = rows.recordOf(row);
  return {
    source: origins.sourceOf(record),
    offset: origins.offsetOf(record),
    item: rows.itemOf(row),
    time: origins.timeOf(record),
  };
}

export function winnersOf(tables: Tables, origins: Origins): Winners {
  const most = tables.reduce((sum, { list }) => sum + list.length, 0);
  const [key, check, item] = [new Uint32Array(2 * most), new Uint32Array(2 * most), new Uint32Array(most)];
  const [source, offset, time] = [new Float64Array(most), new Float64Array(most), new Float64Array(most)];
  const winners = { count: 0, latest: 0, key, check, source, offset, item, time };
  for (const { rows, list } of tables) {
    for (let from = 0; from < list.length; from += ROWS_A_CALL) {
      addWinners(winners, rows, list.subarray(from, from + ROWS_A_CALL), origins);
    }
  }
  return winners;
}

function addWinners(winners: Winners, rows: TableRows, list: RowList, origins: Origins): void {
  const { key, check, source, offset, item, time } = winners;
  const hashes = hashesOf(rows);
  for (let at = 0; at < list.length; at++) {
    const row = list[at]!;
    if (!hasKey(hashes, row)) continue;
    const to = winners.count++;
    const record = rows.recordOf(row);
    key[2 * to] = hashes[4 * row]!;
    key[2 * to + 1] = hashes[4 * row + 1]!;
    check[2 * to] = hashes[4 * row + 2]!;
    check[2 * to + 1] = hashes[4 * row + 3]!;
    source[to] = origins.sourceOf(record);
    offset[to] = origins.offsetOf(record);
    item[to] = rows.itemOf(row);
    time[to] = origins.timeOf(record);
    if (time[to]! > winners.latest) winners.latest = time[to]!;
  }
}
