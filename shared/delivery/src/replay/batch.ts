import { findPath, type Graph, namesOf, pathsBelow, shapeOf } from '@viewgate/clickhouse';
import { createDecoder, type Decoder } from '@viewgate/columns';
import { type DecodedBlock, type Rejection, viewRecord } from '@viewgate/core';
import { letterFromJson, type StoredLetter } from '@viewgate/letters';
import { Origins } from '../dedupe/origins.ts';
import { covers } from '../omissions.ts';
import { type Parcel, parcelOf } from '../parcel.ts';
import type { Layout, Pipeline } from '../pipeline.ts';
import { keepRows } from '../row-lists.ts';
import { rowDecoder, rowsAsStored } from './row-letters.ts';

/** Where letters go back in: the stream's tables, or one view of one table. */
export interface Entry {
  readonly table?: string;
  readonly path: readonly string[];
  /** The shard whose table has the rows, where there are several. */
  readonly shard?: string;
  /** The letters hold rows of that table, not messages. */
  readonly isRow?: boolean;
}

/** Letters that are replayed together, under one token. */
export interface Batch {
  readonly entry: Entry;
  readonly letters: StoredLetter[];
}

const MOST_LETTERS = 25_000;
const MOST_BYTES = 16 << 20;
/** In place of a count of items, for a message that is rejected as a whole. */
const UNREADABLE = 2 ** 32 - 1;

/** Undefined if the letter's view or shard is gone, or has moved so that it is not clear which way the row should take. */
export function entryOf(letter: StoredLetter, { graphs, cluster }: Layout): Entry | undefined {
  if (letter.stage !== 'view') return { path: [] };
  const { table, path, shard, row: isRow } = letter;
  const site = cluster?.sites.find((each) => each.shard === shard);
  if (cluster ? !site : shard !== undefined) return undefined;
  const graph = site?.layout.graphs.get(table ?? '') ?? graphs.get(table ?? '');
  const entry = { table, path, shard, isRow };
  if (!graph || findPath(graph, letter.path)) return graph && entry;
  const [only, other] = pathsBelow(graph).filter((path) => path.at(-1)?.name === letter.view);
  return only && !other ? { ...entry, path: namesOf(only) } : undefined;
}

/** Groups letters by entry, holding a bounded number of them over all groups. */
export async function* batchesOf(
  pages: AsyncIterable<StoredLetter[]>,
  place: (letter: StoredLetter) => Entry | undefined,
  mostLetters: number = MOST_LETTERS,
): AsyncGenerator<Batch> {
  const batches = new Map<string, Batch>();
  let [count, bytes] = [0, 0];
  let last: Batch | undefined;
  let lastEntry: Entry | undefined;
  for await (const page of pages) {
    for (const letter of page) {
      const entry = place(letter);
      if (!entry) continue;
      if (!last || entry !== lastEntry) {
        lastEntry = entry;
        const key = JSON.stringify([entry.table, entry.path, entry.isRow, entry.shard]);
        last = batches.get(key) ?? { entry, letters: [] };
        batches.set(key, last);
      }
      last.letters.push(letter);
      bytes += (letter.value?.length ?? 0) + (letter.key?.length ?? 0) + letter.error.message.length;
      if (++count < Math.min(mostLetters, MOST_LETTERS) && bytes < MOST_BYTES) continue;
      yield* batches.values();
      batches.clear();
      [count, bytes, last] = [0, 0, undefined];
    }
  }
  yield* batches.values();
}

/** Whether both have the same entry. It is quick and may miss: neighbouring letters share one copy of their path. */
export function goTogether(a: StoredLetter, b: StoredLetter): boolean {
  return a.path === b.path && a.stage === b.stage && a.table === b.table && a.row === b.row && a.shard === b.shard;
}

/** A view's letter goes to the table that it went to before, whatever the routes say now. */
function decoderFor({ stream, config }: Pipeline, graph: Graph): Promise<Decoder> {
  const columns = Object.entries(stream.columns).filter(([name]) =>
    graph.root.columns.some((column) => column.name === name),
  );
  return createDecoder({
    config: { ...stream, routes: [], columns: Object.fromEntries(columns) },
    table: graph.root.name,
    tables: [shapeOf(graph)],
    registry: config.schema_registry,
  });
}

/** Decodes the letters' messages as they are today, and keeps just the items that each letter is about. */
export async function decodeBatch(
  block: string,
  { entry, letters }: Batch,
  pipeline: Pipeline,
  layout: Layout,
): Promise<{ parcel: Parcel; decoded: DecodedBlock }> {
  const graph = entry.table === undefined ? undefined : layout.graphs.get(entry.table);
  if (graph && entry.isRow && letters.every(({ mended }) => mended === undefined)) {
    const decoded = rowsAsStored(graph.root, letters);
    return { parcel: { ...parcelOf(block, decoded), entry: entry.path, isReplay: true }, decoded };
  }
  let { decoder } = layout;
  if (graph && entry.isRow) decoder = await rowDecoder(graph);
  else if (graph && pipeline.stream.routes.length > 0) decoder = await decoderFor(pipeline, graph);
  const builder = decoder.newBlock();
  const origins = new Origins();
  for (const stored of letters) {
    const { record, mended, time } = letterFromJson(stored);
    const view = viewRecord(mended ? { ...record, value: mended } : record);
    origins.add(view);
    builder.clock = time;
    while (!builder.append(view)) await decoder.loadSchema(view);
  }
  const decoded = builder.finish();
  const whole = parcelOf(block, decoded);

  const found = new Uint32Array(letters.length);
  const isMeant = (record: number, item: number | undefined): boolean => {
    if (item !== undefined && !covers(letters[record]!, item)) return false;
    found[record] = item === undefined ? UNREADABLE : found[record]! + 1;
    return true;
  };
  let tables = whole.tables.map(({ rows, list }) => ({
    rows,
    list: keepRows(list, (row) => isMeant(rows.recordOf(row), rows.itemOf(row))),
  }));
  const rejections = whole.rejections.filter(({ record, item }) => isMeant(record, item));

  // If a letter's items are gone, or their numbers now mean others, closing it would lose rows or double them.
  const isShort = (record: number): boolean => {
    const { items, item_count } = letters[record]!;
    if (found[record] === UNREADABLE) return false;
    return found[record]! < (items?.length ?? 1) || (items !== undefined && item_count !== decoded.itemsIn(record));
  };
  const short = letters.flatMap((_, record): Rejection | [] =>
    isShort(record) ? { record, item: undefined, table: undefined, column: undefined, message: NO_ROW } : [],
  );
  if (short.length > 0)
    tables = tables.map(({ rows, list }) => ({ rows, list: keepRows(list, (row) => !isShort(rows.recordOf(row))) }));
  const all = [...short, ...rejections].sort((a, b) => a.record - b.record);
  return {
    parcel: { ...whole, entry: entry.path, shard: entry.shard, isReplay: true, origins, tables, rejections: all },
    decoded,
  };
}

const NO_ROW =
  'The message no longer has the items that this letter is about: an edit or the config has changed their number, or a route drops them. Keep every item in its place, or discard the letter and send its rows anew.';
