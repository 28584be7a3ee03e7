import { namesOf } from '@viewgate/clickhouse';
import { Fault } from '@viewgate/core';
import type { Diagnosis } from './isolate/diagnose.ts';
import type { TableDelivery } from './table-delivery.ts';

/** For a diagnosis made before anything is written, while a row can still be kept out of every table. */
export async function applyPolicies(delivery: TableDelivery, diagnosis: Diagnosis): Promise<void> {
  haltOn(delivery, diagnosis);
  await delivery.omissions.reject(diagnosis.refused);
  for (const { path, failures } of diagnosis.findings) {
    if (delivery.policyAt(path) === 'reject_row') await delivery.omissions.reject(failures, namesOf(path));
  }
}

export function haltOn(delivery: TableDelivery, { findings }: Diagnosis): void {
  const halting = findings.find(({ path }) => delivery.policyAt(path) === 'halt');
  if (!halting) return;
  const [error] = halting.failures.values();
  throw new Fault(
    'setup',
    'view-halted',
    `The view ${halting.path.at(-1)?.name} has the policy halt, and fails on ${halting.failures.size} of the block's rows: ${error?.message}`,
    'Mend the view, and the stream resumes by itself. Or give the view another policy and restart.',
  );
}

export function reportIgnored(delivery: TableDelivery, { ignored }: Diagnosis): void {
  for (const { path, error } of ignored) {
    const view = path.at(-1)?.name ?? '';
    const rows = delivery.rowsFor().length;
    delivery.pipeline.report({ event: 'view-lost-block', block: delivery.block, view, rows, message: error.message });
  }
}
