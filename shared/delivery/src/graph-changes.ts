import { type Graph, WORK_PREFIX } from '@viewgate/clickhouse';
import type { StreamEvent } from '@viewgate/core';

const iso = (ms: number): string => new Date(ms).toISOString();

/** ClickHouse says nothing when a view misses inserts, so each change is reported with the period that it left uncovered. */
export class GraphChanges {
  readonly everSeen = new Set<string>();
  private readonly last = new Map<string, { readonly graph: Graph; readonly time: number }>();
  /** The last time at which each dropped view was known to exist. */
  private readonly goneSince = new Map<string, number>();

  since(graph: Graph, time: number): StreamEvent[] {
    const table = graph.root.name;
    const last = this.last.get(table);
    this.last.set(table, { graph, time });
    for (const view of graph.views) this.everSeen.add(view.name);
    if (!last || last.graph === graph) return [];

    const events: StreamEvent[] = [];
    const tell = (view: string | undefined, message: string): void => {
      if (!view?.includes(`.${WORK_PREFIX}`)) events.push({ event: 'graph-changed', table, view, message });
    };
    if (JSON.stringify(last.graph.root.columns) !== JSON.stringify(graph.root.columns)) {
      tell(undefined, `The columns of ${table} changed.`);
    }
    for (const { name, target } of last.graph.views) {
      if (graph.views.some((view) => view.name === name)) continue;
      this.goneSince.set(name, last.time);
      tell(name, `The view ${name} is gone: ${target.name} has a gap from ${iso(last.time)} on.`);
    }
    for (const { name, target, uuid, select } of graph.views) {
      const before = last.graph.views.find((view) => view.name === name);
      const gapStart = before && before.uuid !== uuid ? last.time : this.goneSince.get(name);
      this.goneSince.delete(name);
      if (gapStart !== undefined) {
        const gap = `rows inserted between ${iso(gapStart)} and ${iso(time)}`;
        tell(name, `The view ${name} was made again: ${target.name} may have a gap for ${gap}.`);
      } else if (!before)
        tell(name, `The view ${name} is new: ${target.name} lacks rows inserted before ${iso(time)}.`);
      else if (before.select !== select) tell(name, `The query of the view ${name} changed.`);
    }
    return events;
  }
}
