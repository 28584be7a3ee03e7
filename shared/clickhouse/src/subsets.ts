import type { View, ViewPath } from './graph.ts';
import { isSyntax, namesIn, tableNameAt, tokenize } from './sql.ts';
import { columnsBehind } from './table-shape.ts';

/** Clauses by which one row decides what becomes of another. */
const PER_BLOCK = ['FILL', 'HAVING', 'LIMIT', 'OVER', 'QUALIFY'];

/**
 * Whether fewer rows could make the path's last view write to a partition that all of them did not. A token is kept for
 * each partition, so such a write would not be recognised as a repeat. In doubt the answer is yes.
 */
export function subsetMayReachNewPartition(path: ViewPath): boolean {
  return path.some((view, depth) => dependsOnOtherRows(view) && (depth < path.length - 1 || !keepsItsPartitions(view)));
}

function readsSourceTwice({ select, source }: View): boolean {
  const tokens = tokenize(select);
  const mentions = tokens.filter((_, at) => {
    const name = tableNameAt(tokens, at);
    return name?.database === source.database && name.table === source.table && !isSyntax(tokens[at + 3], '.');
  });
  return mentions.length > 1;
}

function dependsOnOtherRows(view: View): boolean {
  return readsSourceTwice(view) || tokenize(view.select).some((token) => isSyntax(token, 'GROUP', ...PER_BLOCK));
}

/** The usual roll-up: one plain GROUP BY whose keys decide the partition. Fewer rows give only fewer groups. */
function keepsItsPartitions(view: View): boolean {
  const tokens = tokenize(view.select);
  const count = (...words: string[]): number => tokens.filter((token) => isSyntax(token, ...words)).length;
  if (count('SELECT') > 1 || count(...PER_BLOCK) > 0 || readsSourceTwice(view)) return false;
  const keys = namesIn(view.select.slice(tokens.find((token) => isSyntax(token, 'GROUP'))?.end));
  return columnsBehind(view.target, view.target.partitionKey).every(({ name }) => keys.has(name));
}
