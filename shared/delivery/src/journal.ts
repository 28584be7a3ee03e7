import { type Miss, shortHash } from '@viewgate/core';
import { z } from 'zod';

/** What the graph of one table looked like just before its first insert. Hashes keep it within Kafka's 4 kB. */
const fingerprintSchema = z.object({
  /** For each view: its name, what its token key depends on, its target, and what decides whether it throws. */
  views: z.array(z.tuple([z.string(), z.string(), z.string(), z.string()])),
  /** What decides whether the table itself refuses a row. */
  root: z.string(),
  /** For each table, its part counter. */
  parts: z.record(z.string(), z.number()),
  time: z.number(),
});

/** How far a sealed block has come. It is stored with the intent, so that any member can go on from there. */
export const progressSchema = z.object({
  /** A hash of the config that decides which table a row goes to. */
  routing: z.string(),
  /** With several shards, a hash of them and of which rows go to which. Each has a prefix in `begun` and `facts`. */
  placement: z.string().optional(),
  /** Nothing has been sent to a table that has no entry. */
  begun: z.record(z.string(), fingerprintSchema),
  facts: z.array(z.string()),
  /** A person has said to send it again, even where that is not provably exact. */
  forced: z.boolean().optional(),
});

export type Fingerprint = z.output<typeof fingerprintSchema>;
export type Progress = z.output<typeof progressSchema>;

/** The rows that one of the block's records, counted from 0, is missing somewhere. */
export interface RecordMiss extends Miss {
  readonly record: number;
}

/** What earlier attempts wrote, by record. */
export type Recalled = ReadonlyMap<number, readonly RecordMiss[]>;

/** The write-ahead log of one block or replay. A write that resolves is durable. */
export interface Journal {
  readonly progress: Progress;
  save(progress: Progress): Promise<void>;
  /** Throws unless this process still owns the work. */
  confirm(): Promise<void>;
  /** What any earlier attempt wrote and did not withdraw. */
  recall(): Promise<RecordMiss[]>;
  /** `misses` come in record order. A miss replaces an earlier one of the same record, stage, table and path. */
  write(misses: Iterable<RecordMiss>): Promise<void>;
  withdraw(misses: readonly RecordMiss[]): Promise<void>;
}

export const facts = {
  /** Every message that gave no row has its letter. */
  decoded: shortHash(['decoded']),
  /** The table and its healthy views have the block, and each failing view's letters are complete. */
  lettered: (table: string): string => shortHash(['lettered', table]),
  /** This failing view has taken the block, less its lettered rows. */
  served: (table: string, path: readonly string[]): string => shortHash(['served', table, ...path]),
  /** This view could not run at all, so it does not have the block. */
  broken: (view: string): string => shortHash(['broken', view]),
  /** This view threw on the block as it was defined then, so it did not take the block before it was altered. */
  threw: (view: string): string => shortHash(['threw', view]),
  /** The block may have been sent to another replica too, whose logs and sessions are out of reach. */
  moved: shortHash(['moved']),
  delivered: (table: string): string => shortHash(['delivered', table]),
};

export function knows(journal: Journal, fact: string): boolean {
  return journal.progress.facts.includes(fact);
}

export async function note(journal: Journal, ...learned: string[]): Promise<void> {
  const fresh = learned.filter((fact) => !knows(journal, fact));
  if (fresh.length > 0) await journal.save({ ...journal.progress, facts: [...journal.progress.facts, ...fresh] });
}
