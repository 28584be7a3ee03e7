import type { Graph, View } from '@viewgate/clickhouse';

/** How many times one insert into the root writes to a table. In a diamond, a view runs once for each way to it. */
export function writesOf(graph: Graph): number {
  const known = new Map<View, number>();
  const below = (views: readonly View[]): number => views.reduce((sum, view) => sum + through(view), 0);
  const through = (view: View): number => {
    const writes = known.get(view) ?? Number(view.target.engine !== 'Null') + below(view.children);
    known.set(view, writes);
    return writes;
  };
  return Number(graph.root.engine !== 'Null') + below(graph.children);
}
