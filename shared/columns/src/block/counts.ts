import type { DecodeCounts } from '@viewgate/core';
import type { TableBuilder } from '../mapping/table.ts';
import { OTHER_FIELDS } from '../values/fields.ts';

const MOST_UNKNOWN_NAMES = 100;

export function countFields(tables: readonly TableBuilder[]): Pick<DecodeCounts, 'unknownFields' | 'missingColumns'> {
  const unknownFields = new Map<string, number>();
  const missingColumns = new Map<string, number>();
  const add = (counts: Map<string, number>, name: string, count: number): void => {
    if (count > 0) counts.set(name, (counts.get(name) ?? 0) + count);
  };
  for (const table of tables) {
    table.drainUnknown((name, hits) => {
      add(
        unknownFields,
        unknownFields.has(name) || unknownFields.size < MOST_UNKNOWN_NAMES ? name : OTHER_FIELDS,
        hits,
      );
    });
    for (const slot of table.slots) if (!slot.serverFills) add(missingColumns, slot.name, slot.absent.count());
  }
  return { unknownFields, missingColumns };
}
