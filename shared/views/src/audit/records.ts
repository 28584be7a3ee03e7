import { dataErrorOf } from '@viewgate/clickhouse';
import { type Position, partitionKey, type TableRows, type TopicPartition } from '@viewgate/core';
import { covers, fromCommit, type Layout, routingOf } from '@viewgate/delivery';
import { type OffsetRange, readRange } from '@viewgate/kafka';
import type { StoredLetter } from '@viewgate/letters';
import type { AuditedStream, Finding, RecordCounts, Window } from './hop.ts';
import type { Letters } from './letter-book.ts';
import type { Scratch } from './scratch.ts';

/** Small pieces, so that a gateway in the same process is not kept waiting. */
const PIECE_ROWS = 20_000;
const PIECE_BYTES = 8 << 20;
const MOST_BYTES = 256 << 20;

export interface Ranges {
  readonly ranges: readonly OffsetRange[];
  /** Whether they hold every record that the topics ever had. */
  readonly isEverything: boolean;
  /** When the first of their blocks may have been sealed, in seconds since the epoch. */
  readonly firstBlockAt: number;
  readonly lag: number;
  readonly findings: readonly Finding[];
}

/** The newest records in the window that this stream has delivered itself, in closed blocks and by today's routes. */
export async function deliveredRanges({ kafka, stream, config }: AuditedStream, window: Window): Promise<Ranges> {
  const isRead = (topic: string): boolean =>
    stream.topic?.includes(topic) ?? stream.topic_pattern?.test(topic) ?? false;
  const checkpoints = (await kafka.committedOffsets(stream.group))
    .filter(({ topic }) => isRead(topic))
    .flatMap((commit) => fromCommit(commit) ?? []);
  const offsetsAt = async (at: 'earliest' | 'latest' | number): Promise<(position: Position) => number> => {
    const found = checkpoints.length > 0 ? await kafka.listOffsets(checkpoints, at) : [];
    const offsets = new Map(found.map((position) => [partitionKey(position), position.offset]));
    return (position) => offsets.get(partitionKey(position)) ?? 0;
  };
  const [earliest, latest, since, until] = await Promise.all([
    offsetsAt('earliest'),
    offsetsAt('latest'),
    offsetsAt(Math.max(0, window.since * 1000)),
    offsetsAt(window.until === undefined ? 'latest' : window.until * 1000),
  ]);

  const whole = checkpoints.map((checkpoint): OffsetRange => {
    const { topic, partition, offset, first } = checkpoint;
    const own = first?.routing === routingOf(stream) ? first.offset : offset;
    const end = Math.min(offset, until(checkpoint));
    return { topic, partition, offset: Math.min(end, Math.max(own, since(checkpoint))), end };
  });
  const part = Math.min(
    1,
    config.audit.max_records /
      Math.max(
        1,
        whole.reduce((sum, { offset, end }) => sum + end - offset, 0),
      ),
  );
  const ranges = whole.map((range) => ({ ...range, offset: range.end - Math.ceil((range.end - range.offset) * part) }));
  return {
    ranges,
    isEverything: ranges.every((range) => range.offset === 0 && range.end === latest(range)),
    firstBlockAt: Math.min(...checkpoints.map(({ first }) => (first?.time ?? Number.POSITIVE_INFINITY) / 1000)),
    lag: checkpoints.reduce((sum, checkpoint) => sum + Math.max(0, latest(checkpoint) - checkpoint.offset), 0),
    findings: checkpoints
      .filter((checkpoint) => checkpoint.offset < earliest(checkpoint))
      .map((checkpoint) => ({
        kind: 'offset-gap',
        message: `Offsets ${checkpoint.offset} to ${earliest(checkpoint) - 1} of ${partitionKey(checkpoint)} were deleted before they were delivered.`,
        fix: 'Run `viewgate resume --skip` to accept the gap.',
      })),
  };
}

/** Temporary copies of a table. */
export interface StagedRows {
  /** The rows that it must hold. */
  readonly due: string;
  /** Those of replayed records, which it may hold in a mended form. */
  readonly replayed: string;
  /** How many more have a letter. */
  lettered: number;
}

/** What the dead-letter topic says of one record. */
interface Fate {
  readonly letters: readonly StoredLetter[];
  readonly isReplayed: boolean;
}

export interface StagedRecords {
  readonly tables: ReadonlyMap<string, StagedRows>;
  readonly counts: RecordCounts;
  readonly isWhole: boolean;
}

/** Offsets say nothing of arrays, routes or transactions, so the records are decoded again. */
export async function stageRecords(
  { kafka, stream, config }: AuditedStream,
  scratch: Scratch,
  { graphs, decoder }: Layout,
  { ranges, lag }: Ranges,
  letters: Letters,
  signal: AbortSignal | undefined,
): Promise<StagedRecords> {
  const tables = new Map<string, StagedRows>();
  for (const [name, { root }] of graphs) {
    tables.set(name, { due: await scratch.copyOf(root), replayed: await scratch.copyOf(root), lettered: 0 });
  }
  const fateOf = fatesOf(letters);
  const counts = { records: 0, tombstones: 0, dropped: 0, rejected: 0, lag };
  let builder = decoder.newBlock();
  let fates: (Fate | undefined)[] = [];
  let bytes = 0;
  let isWhole = true;

  const stage = async (rows: TableRows, staged: StagedRows): Promise<void> => {
    const [due, replayed]: [number[], number[]] = [[], []];
    for (let row = 0; row < rows.count; row++) {
      const fate = fates[rows.recordOf(row)];
      if (fate?.letters.some((letter) => covers(letter, rows.itemOf(row)))) staged.lettered++;
      else (fate?.isReplayed ? replayed : due).push(row);
    }
    const insert = async (into: string, list: readonly number[]): Promise<void> => {
      if (list.length > 0) await scratch.clickhouse.insert(into, rows.encode(Uint32Array.from(list)));
    };
    await insert(staged.due, due);
    // The table's constraints may refuse a row as it was before its mend.
    if (await dataErrorOf(insert(staged.replayed, replayed))) isWhole = false;
  };
  const flush = async (): Promise<void> => {
    bytes += builder.bytes;
    const decoded = builder.finish();
    try {
      counts.records += fates.length;
      counts.tombstones += decoded.counts.tombstones;
      counts.dropped += decoded.counts.dropped;
      counts.rejected += decoded.rejections.length;
      for (const rows of decoded.tables) await stage(rows, tables.get(rows.table) as StagedRows);
    } finally {
      decoded.release();
    }
  };

  const ends = new Map(ranges.map((range) => [partitionKey(range), range.end]));
  const deadline = Date.now() + config.audit.max_time;
  for await (const batch of readRange(kafka, ranges, {
    maxDecompressedBytes: stream.limits.decompressed_size,
    signal,
  })) {
    if (Date.now() > deadline || bytes > MOST_BYTES) {
      isWhole = false;
      break;
    }
    const cursor = batch.open();
    // A batch that could not be unpacked then is one letter, at its first offset.
    if ('unreadable' in cursor || fateOf(batch, batch.firstOffset)?.letters.some((letter) => letter.batch)) continue;
    const end = ends.get(partitionKey(batch)) ?? 0;
    while (cursor.next() && cursor.offset < end) {
      // No later than the block's own time, so that a TTL on it errs on the safe side.
      builder.clock = Math.min(cursor.timestamp, Date.now());
      while (!builder.append(cursor)) await decoder.loadSchema(cursor);
      fates.push(fateOf(cursor, cursor.offset));
      if (fates.length < PIECE_ROWS && (fates.length % 64 > 0 || builder.bytes < PIECE_BYTES)) continue;
      await flush();
      [builder, fates] = [decoder.newBlock(), []];
    }
  }
  await flush();
  return { tables, counts, isWhole };
}

function fatesOf({ undelivered, replayed }: Letters): (at: TopicPartition, offset: number) => Fate | undefined {
  const byPlace = new Map<string, StoredLetter[]>();
  for (const letter of undelivered.filter(({ stage }) => stage !== 'view')) {
    const place = `${letter.partition}-${letter.offset}`;
    byPlace.set(place, [...(byPlace.get(place) ?? []), letter]);
  }
  if (byPlace.size + replayed.size === 0) return () => undefined;
  return ({ topic, partition }, offset) => {
    const place = `${partition}-${offset}`;
    return {
      letters: byPlace.get(place)?.filter((letter) => letter.topic === topic) ?? [],
      isReplayed: replayed.has(place),
    };
  };
}
