import type { Miss } from '@viewgate/core';

/** Where a row went missing, as a clause. */
export function placeOf({ stage, table, path, error }: Miss): string {
  if (stage === 'view') return `the view ${path.join(' → ')} threw`;
  if (stage === 'table')
    return path.length > 0 ? `kept out of ${table}, as ${path.at(-1)} threw` : `${table} refused the row`;
  return error.column === undefined ? 'the message gave no row' : `the column ${error.column} could not take its value`;
}
