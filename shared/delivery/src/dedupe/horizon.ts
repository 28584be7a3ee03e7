import type { StreamConfig } from '@viewgate/core';
import type { Notes } from '@viewgate/letters';

const noteName = ({ group }: StreamConfig): string => `ledger:${group}:pruned`;

async function readPruned(notes: Notes, stream: StreamConfig): Promise<number | undefined> {
  return (await notes.read<number>(noteName(stream))).get(noteName(stream));
}

/** Before winners up to this time are dropped. Late records can make an era older than one that is already gone. */
export async function noteLedgerPruned(notes: Notes, stream: StreamConfig, latest: number): Promise<void> {
  await notes.put(noteName(stream), Math.max(latest, (await readPruned(notes, stream)) ?? 0));
}

/** A record from this time or before may repeat a key that the ledger no longer has. */
export async function readLedgerHorizon(notes: Notes, stream: StreamConfig): Promise<number | undefined> {
  if (!stream.dedupe) return undefined;
  const pruned = await readPruned(notes, stream);
  return pruned === undefined ? undefined : pruned + stream.dedupe.window;
}
