import { hash } from 'node:crypto';
import { Fault } from '@viewgate/core';

export interface Entry {
  readonly key: string;
  readonly value: Buffer | null;
}

/** Stands in the entry itself when its JSON had to be cut. */
export interface Chunked {
  readonly chunks?: { readonly count: number; readonly digest: string };
}

export const CHUNK_PREFIX = 'chunk:';

/** The digest keeps a rewrite that stopped halfway from mixing with the chunks that it meant to replace. */
export function chunkKeys(key: string, { chunks }: Chunked): string[] {
  return Array.from({ length: chunks?.count ?? 0 }, (_, index) => `${CHUNK_PREFIX}${chunks?.digest}:${index}:${key}`);
}

/** The key of the entry that a record is, or is a chunk of. */
export function ownerOf(key: string): string {
  return key.startsWith(CHUNK_PREFIX) ? key.split(':').slice(3).join(':') : key;
}

/** One entry, or chunks of its JSON and then the entry with only what `summary` keeps, so that it is whole once seen. */
export function cutEntry<T extends object>(key: string, json: T, summary: (json: T) => object, limit: number): Entry[] {
  const value = Buffer.from(JSON.stringify(json));
  if (value.length <= limit) return [{ key, value }];
  const chunks = { count: Math.ceil(value.length / limit), digest: hash('sha256', value, 'hex').slice(0, 12) };
  return [
    ...chunkKeys(key, { chunks }).map((key, index) => ({
      key,
      value: value.subarray(index * limit, (index + 1) * limit),
    })),
    { key, value: Buffer.from(JSON.stringify({ ...summary(json), chunks })) },
  ];
}

/** Takes the entry's chunks out of `seen`. */
export function joinEntry<T extends object>(key: string, text: string, seen: Map<string, Buffer>): T & Chunked {
  const head = JSON.parse(text) as T & Chunked;
  if (!head.chunks) return head;
  const parts = chunkKeys(key, head).map((chunkKey) => {
    const part = seen.get(chunkKey);
    seen.delete(chunkKey);
    if (part) return part;
    const fix = 'Keep cleanup.policy=compact on the dead-letter topic, and delete no records from it.';
    throw new Fault('setup', 'chunk-missing', `The dead-letter topic has lost the record ${chunkKey}.`, fix);
  });
  return { ...JSON.parse(Buffer.concat(parts).toString()), chunks: head.chunks };
}
