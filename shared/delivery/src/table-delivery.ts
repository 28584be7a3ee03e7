import {
  behavesAlike,
  type ClickHouse,
  findPath,
  type Graph,
  isFragile,
  namesOf,
  obstaclesOf,
  pathsBelow,
  type ViewPath,
} from '@viewgate/clickhouse';
import { Fault, policyOf, type RowList, type ViewPolicy } from '@viewgate/core';
import type { Notes } from '@viewgate/letters';
import { Fence } from './fence.ts';
import { Inlet } from './inlet.ts';
import { insertSettings } from './insert-settings.ts';
import { TraitIndex } from './isolate/traits.ts';
import type { Journal, Recalled } from './journal.ts';
import { Omissions } from './omissions.ts';
import type { Parcel } from './parcel.ts';
import type { Layout, Pipeline } from './pipeline.ts';

/** One try at delivering a parcel. */
export interface Attempt {
  readonly pipeline: Pipeline;
  readonly layout: Layout;
  readonly parcel: Parcel;
  readonly journal: Journal;
  /** Whether an earlier try, by any process, may have sent something. */
  readonly isRepeat: boolean;
  readonly signal?: AbortSignal;
  /** Where the views' definitions are kept. Without it, more of the views that are altered under an open block hold it. */
  readonly notes?: Notes;
  /** For a process that does not own the stream: runs `work` while no gateway has a block open or can seal one. */
  exclusively?<T>(work: () => Promise<T>): Promise<T>;
}

/** Everything that the steps of delivering one table's rows share. */
export class TableDelivery {
  readonly pipeline: Pipeline;
  readonly journal: Journal;
  readonly block: string;
  readonly graph: Graph;
  readonly entry: ViewPath;
  readonly clickhouse: ClickHouse;
  readonly fence: Fence;
  readonly inlet: Inlet;
  readonly omissions: Omissions;
  readonly traitIndex: TraitIndex;
  private readonly list: RowList;

  constructor(
    readonly attempt: Attempt,
    { rows, list }: Parcel['tables'][number],
    recalled: Recalled = new Map(),
  ) {
    const { pipeline, layout, parcel, journal, signal } = attempt;
    const graph = layout.graphs.get(rows.table)!;
    const entry = findPath(graph, parcel.entry);
    if (!entry)
      throw new Fault('setup', 'view-missing', `The view ${parcel.entry.at(-1)} is gone.`, 'Create it again.');
    this.pipeline = pipeline;
    this.journal = journal;
    this.block = parcel.block;
    this.graph = graph;
    this.entry = entry;
    this.list = list;
    this.clickhouse = pipeline.clickhouse.with({}, signal);
    this.fence = new Fence(parcel.block, graph, journal);
    const isParallel = pipeline.runsViewsInParallel(graph);
    this.inlet = new Inlet({
      clickhouse: this.clickhouse.with(insertSettings(pipeline.stream, graph, isParallel)),
      graph,
      entry,
      rows,
      block: parcel.block,
      report: (event) => {
        const isPlain = event.event === 'insert-sent' && event.viewErrors === 'raised' && !attempt.isRepeat;
        if (isPlain) pipeline.concurrencyOf(graph).observe(isParallel, event.rows, event.ms);
        pipeline.report(event);
      },
      fence: this.fence,
      async requireSameGraph() {
        if (behavesAlike(graph, await pipeline.readGraph(rows.table, signal))) return;
        throw new Fault(
          'passing',
          'graph-changed',
          `${rows.table} or its views changed while a block was on its way.`,
          'It is tried again.',
        );
      },
    });
    this.omissions = new Omissions(rows, parcel.itemsIn, journal, recalled);
    this.traitIndex = new TraitIndex(rows);
  }

  get table(): string {
    return this.graph.root.name;
  }

  /** False only under `delivery: at_least_once`. */
  get canResend(): boolean {
    return this.pipeline.stream.delivery === 'exactly_once' || obstaclesOf(this.graph).length === 0;
  }

  rowsFor(path: ViewPath = []): RowList {
    return this.omissions.reaching(this.list, namesOf(path));
  }

  policyAt(path: ViewPath): ViewPolicy {
    const policy = policyOf(this.pipeline.stream, this.table, path.at(-1)?.name ?? '');
    if (!this.attempt.parcel.isReplay || policy === 'dead_letter' || policy === 'ignore') return policy;
    // A replay has no stream to halt, and a row that is replayed into a view is in the table already.
    return this.entry.length > 0 ? 'dead_letter' : 'reject_row';
  }

  /** The paths that must be probed before anything is written, or undefined if the block can be sent unseen. */
  screenedPaths(): ViewPath[] | undefined {
    const paths = pathsBelow(this.graph, this.entry);
    const strict = paths.filter((path) => ['halt', 'reject_row'].includes(this.policyAt(path)));
    // When an engine throws, the views may have the block already.
    const entryTable = this.entry.at(-1)?.target ?? this.graph.root;
    return strict.length > 0 || (paths.length > 0 && isFragile(entryTable)) ? strict : undefined;
  }
}
