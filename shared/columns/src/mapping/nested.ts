import { ArrayColumn, MapColumn } from '../types/array.ts';
import type { Slot } from './slot.ts';

export function arrayOf({ column }: Slot): ArrayColumn | undefined {
  return column instanceof ArrayColumn && !(column instanceof MapColumn) ? column : undefined;
}

/** To ClickHouse, the arrays whose names are the same up to the first dot are one Nested, and must be equally long. */
export function nestedGroups(slots: readonly Slot[]): Slot[][] {
  const groups = new Map<string, Slot[]>();
  for (const slot of slots) {
    const prefix = /^([^.]+)\../s.exec(slot.name)?.[1];
    if (prefix !== undefined && arrayOf(slot)) groups.set(prefix, [...(groups.get(prefix) ?? []), slot]);
  }
  return [...groups.values()].filter((group) => group.length > 1);
}

/** Checks the arrays that the row gave, and pads the others with defaults as a plain INSERT does. */
export function evenOut(group: readonly Slot[], row: number): void {
  let first: Slot | undefined;
  let size = 0;
  for (const slot of group) {
    if (slot.absent.has(row)) continue;
    const own = (slot.column as ArrayColumn).sizeOf(row);
    if (first === undefined) [first, size] = [slot, own];
    else if (own !== size)
      slot.problem.note(`it has ${own} elements, and ${first.name} of the same Nested has ${size}`);
  }
  for (const slot of group) {
    if (size === 0 || !slot.absent.has(row)) continue;
    const array = slot.column as ArrayColumn;
    array.truncate(row);
    for (let i = 0; i < size; i++) array.element().null();
    array.endArray();
  }
}
