import type { RowList } from '@viewgate/core';

/** Whether few rows are missing between the first and the last, so that stretches are likely to be long. */
export function isDense(rows: RowList): boolean {
  return rows.length > 0 && Math.abs(rows.at(-1)! - rows[0]!) < rows.length * 1.05;
}

/** For each stretch of rows that follow one another, in the list's order. */
export function eachStretch(rows: RowList, use: (first: number, end: number) => void): void {
  for (let at = 0; at < rows.length; ) {
    const first = rows[at]!;
    let end = first + 1;
    while (++at < rows.length && rows[at] === end) end++;
    use(first, end);
  }
}
