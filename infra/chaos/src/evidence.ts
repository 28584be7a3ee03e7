import { runPython } from '@viewgate/stack';
import { inKafka, SOURCES, SWAPPED, TOPICS, VIEWS } from './pipeline.ts';
import type { Rig } from './rig.ts';
import { PEER } from './traffic.ts';

/** The fields of docs/letter.schema.json that the checker reads. */
export interface Letter {
  readonly id: string;
  readonly stage: string;
  readonly view?: string;
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly row?: boolean;
  readonly value: string;
}

export interface Sum {
  readonly bucket: number;
  readonly n: number;
  readonly total: number;
}

/** What the servers hold, read without viewgate's help. */
export interface Evidence {
  /** By table. */
  readonly ids: ReadonlyMap<string, readonly number[]>;
  readonly sums: ReadonlyMap<string, readonly Sum[]>;
  /** Those among the swapped view's rows. */
  readonly versions: readonly number[];
  readonly openLetters: readonly Letter[];
}

export async function gatherEvidence({ db, kafka }: Rig): Promise<Evidence> {
  const column = async (query: string): Promise<number[]> =>
    (await db.sql(query)).split('\n').filter(Boolean).map(Number);
  const ids = new Map<string, number[]>();
  const sums = new Map<string, Sum[]>();
  for (const table of SOURCES) ids.set(table, await column(`SELECT id FROM ${table}`));
  for (const { target, isSum } of VIEWS) {
    if (isSum) sums.set(target, await db.rows(`SELECT bucket, n, total FROM ${target}`));
    else ids.set(target, await column(`SELECT id FROM ${target}`));
  }
  const versions = await column(`SELECT DISTINCT version FROM ${SWAPPED.target}`);
  const letters = await Promise.all(
    TOPICS.map((topic) => readOpenLetters(kafka.brokers, `${inKafka(db.name, topic)}.dlq`)),
  );
  const openLetters = letters.flat().map((letter) => ({ ...letter, topic: letter.topic.replace(`${db.name}.`, '') }));
  return { ids, sums, versions, openLetters };
}

/** A letter is open if its key's last value is no tombstone, and there is no state for it. */
async function readOpenLetters(brokers: readonly string[], topic: string): Promise<Letter[]> {
  const lines = (await runPython([PEER, brokers.join(), 'read', topic])).split('\n').filter(Boolean);
  const latest = new Map<string, string | null>(lines.map((line) => JSON.parse(line)));
  return [...latest].flatMap(([key, value]) =>
    value && !key.includes(':') && !latest.get(`state:${key}`) ? JSON.parse(value) : [],
  );
}
