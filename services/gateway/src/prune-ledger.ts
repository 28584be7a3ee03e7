import { Fault, partitionKey } from '@viewgate/core';
import { type Layout, noteLedgerPruned } from '@viewgate/delivery';
import type { Term } from './term.ts';
import { partitionsOf } from './topics.ts';

/** Drops the winners that no unread record can repeat. It goes by committed progress, so a backlog loses none. */
export async function pruneLedger({ context, topics, ending }: Term, layout: Layout): Promise<void> {
  const { kafka, stream, pipeline, notes, report } = context;
  if (!stream.dedupe) return;
  const { window } = stream.dedupe;
  const ledger = pipeline.ledgerIn(layout, ending);
  try {
    // The clock is only a brake, against one record from the far future making every era look over.
    for (const { era, latest } of await ledger.erasBefore(Date.now() - window)) {
      const committed = new Map(
        (await kafka.committedOffsets(stream.group)).map((at) => [partitionKey(at), at.offset]),
      );
      const firstLater = await kafka.listOffsets(partitionsOf(topics), latest + window + 1);
      const leads = firstLater.map((position) => (committed.get(partitionKey(position)) ?? -1) - position.offset);
      if (leads.some((lead) => lead < 0) || leads.every((lead) => lead === 0)) return;
      await noteLedgerPruned(notes, stream, latest);
      await ledger.dropEra(era);
    }
  } catch (error) {
    // A ledger that is too long is slower, not wrong.
    if (!(error instanceof Fault)) throw error;
    if (!ending.aborted) report({ event: 'ledger-not-pruned', message: error.message });
  }
}
