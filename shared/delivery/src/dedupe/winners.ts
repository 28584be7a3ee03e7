import type { RowList } from '@viewgate/core';
import type { Spread } from '../cluster/spread.ts';
import { diagnose } from '../isolate/diagnose.ts';
import type { Parcel } from '../parcel.ts';
import { without } from '../row-lists.ts';
import type { Attempt, TableDelivery } from '../table-delivery.ts';
import { type Vet, winnersOf } from './deduplicator.ts';

type Tables = Parcel['tables'];

/**
 * Runs `deliver` on the rows that win their key, and records them in the ledger. `deliver` gives back those that reached
 * their table, so a row that was refused leaves its key free for a corrected one. Gives the number of repeats.
 */
export async function deliverWinners(
  attempt: Attempt,
  spread: Spread,
  deliver: (tables: Tables) => Promise<Tables>,
): Promise<number> {
  const { pipeline, layout, parcel, journal, signal } = attempt;
  const { deduplicator } = pipeline;
  const { origins } = parcel;
  if (!deduplicator || !origins || parcel.entry.length > 0) return deliver(parcel.tables).then(() => 0);

  const ledger = pipeline.ledgerIn(layout, signal);
  const vet = vetter(spread);
  const record = async (winners: Tables): Promise<void> => {
    await journal.confirm();
    await ledger.write(winnersOf(winners, origins));
  };
  const rowsIn = (tables: Tables): number => tables.reduce((sum, { list }) => sum + list.length, 0);
  let kept: Tables;
  if (attempt.exclusively) {
    // Gateways go on after an interrupted replay, so they must know of its rows before any is written.
    kept = await attempt.exclusively(async () => {
      const winners = await deduplicator.dropRepeats(ledger, parcel, vet);
      await record(await vet(winners));
      return winners;
    });
    await deliver(kept);
  } else {
    kept = await deduplicator.dropRepeats(ledger, parcel, vet);
    await record(await deliver(kept));
  }
  const duplicates = rowsIn(parcel.tables) - rowsIn(kept);
  pipeline.report({ event: 'winners-recorded', block: parcel.block, duplicates });
  if (deduplicator.hasLostItsKey(parcel.tables)) pipeline.report({ event: 'keys-missing', block: parcel.block });
  return duplicates;
}

function vetter(spread: Spread): Vet {
  const accepted = async (table: Tables[number]): Promise<Tables[number]> => {
    const lists = await spread.each(table, ({ delivery }) => acceptedBy(delivery));
    return {
      ...table,
      list: lists.length === 1 ? lists[0]! : Uint32Array.from(lists.flatMap((list) => [...list])).sort(),
    };
  };
  return (tables) => Promise.all(tables.map(accepted));
}

async function acceptedBy(delivery: TableDelivery): Promise<RowList> {
  let list = delivery.rowsFor();
  const paths = delivery.screenedPaths();
  if (!paths && !/ (CONSTRAINT|DEFAULT|MATERIALIZED) /.test(delivery.graph.root.createQuery)) return list;
  const { refused, findings } = await diagnose(delivery, list, { paths: paths ?? [] });
  for (const { path, failures } of findings)
    if (delivery.policyAt(path) === 'reject_row') list = without(list, failures);
  return without(list, refused);
}
