import { namesOf } from '@viewgate/clickhouse';
import { diagnose } from './isolate/diagnose.ts';
import { haltOn, reportIgnored } from './policies.ts';
import { unreproducible } from './resend.ts';
import type { TableDelivery } from './table-delivery.ts';

/**
 * For tables that cannot recognise a resend. Rows are probed first, and those that fail in the same views go together in
 * an insert of their own, so that only a crash or a retry repeats a row, and a bad row never does.
 */
export async function deliverInPieces(delivery: TableDelivery): Promise<void> {
  const { inlet, omissions } = delivery;
  const diagnosis = await diagnose(delivery, delivery.rowsFor());
  haltOn(delivery, diagnosis);
  reportIgnored(delivery, diagnosis);
  await omissions.reject(diagnosis.refused);
  for (const { path, failures } of diagnosis.findings) await omissions.setView(namesOf(path), failures);

  const pieces = new Map<string, number[]>();
  for (const row of delivery.rowsFor()) {
    let name = '';
    for (const [index, { failures }] of diagnosis.findings.entries()) if (failures.has(row)) name += `-${index}`;
    if (!pieces.has(name)) pieces.set(name, []);
    pieces.get(name)?.push(row);
  }
  for (const [name, piece] of pieces) {
    const rows = Uint32Array.from(piece);
    const failing = name === '' && diagnosis.ignored.length === 0 ? [] : await inlet.failingPaths(rows);
    const error = failing.length === 0 ? await inlet.insert(rows, name) : undefined;
    if (error || (failing.length > 0 && (await inlet.insertPast(rows, failing, name)) === 'unexpected')) {
      throw unreproducible(delivery, error);
    }
  }
}
