import type { Graph } from '@viewgate/clickhouse';
import type { StreamConfig } from '@viewgate/core';

/** An insert costs about this many rows' worth of time before its first row. */
const OVERHEAD_ROWS = 20_000;
const BLOCKS_BETWEEN_TRIALS = 16;
/** The other way must be this much quicker, over two trials at least, to be worth a change. */
const WORTHWHILE = 0.85;
/** One this much slower is hardly ever tried again. */
const HOPELESS = 1.5;

/** Chooses `parallel_view_processing` for one table, by now and then sending a block the other way and comparing. */
export class ViewConcurrency {
  private isParallel = true;
  private sinceTrial = 0;
  private last?: { readonly rows: number; readonly cost: number };
  /** The other way's time over the chosen way's, from the latest trials. */
  private ratios: number[] = [];

  /** For the next insert. */
  get next(): boolean {
    const gap = BLOCKS_BETWEEN_TRIALS * (this.ratio > HOPELESS ? 16 : 1);
    return this.sinceTrial >= gap ? !this.isParallel : this.isParallel;
  }

  get choice(): { readonly isParallel: boolean; readonly reason: string } {
    const reason =
      this.ratios.length === 0
        ? 'it has several views, and the other way is not measured yet'
        : `${this.isParallel ? 'in turn' : 'in parallel'} they took ${this.ratio.toFixed(2)} times as long`;
    return { isParallel: this.isParallel, reason };
  }

  observe(wasParallel: boolean, rows: number, ms: number): void {
    const cost = Math.max(ms, 1) / (rows + OVERHEAD_ROWS);
    if (wasParallel === this.isParallel) {
      this.last = { rows, cost };
      this.sinceTrial++;
      return;
    }
    this.sinceTrial = 0;
    const size = (rows + OVERHEAD_ROWS) / ((this.last?.rows ?? 0) + OVERHEAD_ROWS);
    if (!this.last || size < 0.5 || size > 2) return;
    this.ratios = [...this.ratios, cost / this.last.cost].slice(-4);
    if (this.ratios.length < 2 || this.ratio > WORTHWHILE) return;
    this.isParallel = wasParallel;
    this.ratios = this.ratios.map((ratio) => 1 / ratio);
  }

  private get ratio(): number {
    return this.ratios.reduce((product, ratio) => product * ratio, 1) ** (1 / Math.max(this.ratios.length, 1));
  }
}

/** What the config or the graph settles; undefined where measuring decides. */
export function settledConcurrency(stream: StreamConfig, graph: Graph): boolean | undefined {
  const wanted = stream.tables[graph.root.name]?.parallel_view_processing ?? stream.parallel_view_processing;
  if (wanted !== 'auto') return wanted;
  return [graph, ...graph.views].some(({ children }) => children.length > 1) ? undefined : false;
}
