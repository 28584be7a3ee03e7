import { type PartitionLoad, readPartitionLoads, type Table } from '@viewgate/clickhouse';
import { Fault, type StreamConfig } from '@viewgate/core';
import type { Layout } from '@viewgate/delivery';
import type { StreamContext } from './context.ts';

/** A table and three views at one insert a second. Merges keep up with that on any server. */
const PARTS_A_SECOND = 4;
/** More active parts than this in one partition mean that merges are behind. The server itself slows inserts at 1,000. */
const CALM_PARTS = 50;
const MEASURE_EVERY_MS = 2_000;

export interface Load {
  /** One for each partition that an insert touches, in the table and in every view's target. */
  readonly partsAnInsert: number;
  readonly busiest?: PartitionLoad;
  /** The members that share the stream. Each writes blocks of its own, and the pace is for them all. */
  readonly writers?: number;
}

export interface Wait {
  readonly ms: number;
  readonly reason: string;
}

/** How long a block may gather rows: longer as each insert writes more parts, as more members write, and as parts pile up. */
export function chooseWait(
  { min_wait, max_wait }: StreamConfig['block'],
  { partsAnInsert, busiest, writers = 1 }: Load,
): Wait {
  if (min_wait >= max_wait) return { ms: max_wait, reason: 'the config sets it' };
  const crowding = Math.max(1, (busiest?.parts ?? 0) / CALM_PARTS) ** 2;
  const wanted = Math.max((1000 * partsAnInsert * writers) / PARTS_A_SECOND, min_wait) * crowding;
  const causes = [
    `an insert writes about ${partsAnInsert} ${partsAnInsert === 1 ? 'part' : 'parts'}`,
    ...(writers > 1 ? [`${writers} members write`] : []),
    ...(crowding > 1 ? [`${busiest?.owner} has ${busiest?.parts} active parts in one partition`] : []),
    ...(wanted > max_wait ? ['max_wait allows no longer'] : []),
  ];
  return { ms: Math.round(Math.min(wanted, max_wait)), reason: causes.join('; ') };
}

/** Keeps a stream's wait up to date with what its inserts do to the server. */
export class Pace {
  wait: Wait;
  private measuredAt = 0;
  private lastBlocks?: ReadonlyMap<string, number>;

  constructor(
    private readonly context: StreamContext,
    layout: Layout,
    private readonly writers: number,
  ) {
    this.wait = chooseWait(context.stream.block, {
      writers,
      partsAnInsert: tablesIn(layout).filter(({ engine }) => engine !== 'Null').length,
    });
  }

  /** Call it after a block. A failure leaves the wait as it is: delivery reports the server's trouble. */
  async measure(layout: Layout, signal: AbortSignal): Promise<void> {
    const { stream, pipeline, report } = this.context;
    if (stream.block.min_wait >= stream.block.max_wait || Date.now() - this.measuredAt < MEASURE_EVERY_MS) return;
    this.measuredAt = Date.now();
    const reads = (layout.cluster?.sites ?? [{ pipeline, layout }]).map(async (site, shard) => {
      const loads = await readPartitionLoads(site.pipeline.clickhouse.with({}, signal), tablesIn(site.layout));
      return loads.map((load) => ({ ...load, id: `${shard} ${load.id}` }));
    });
    const byShard = await Promise.all(reads).catch((error: unknown) => {
      if (!(error instanceof Fault)) throw error;
    });
    if (!byShard) return;
    const loads = byShard.flat();

    const keyOf = ({ owner, id }: PartitionLoad): string => `${owner} ${id}`;
    const before = this.lastBlocks;
    this.lastBlocks = new Map(loads.map((load) => [keyOf(load), load.block]));
    if (!before) return;
    const touched = loads.filter((load) => load.block > (before.get(keyOf(load)) ?? -1));
    const [busiest] = touched.toSorted((a, b) => b.parts - a.parts);
    const partsAnInsert = Math.ceil(touched.length / byShard.length);
    const wait = chooseWait(stream.block, { partsAnInsert, busiest, writers: this.writers });
    if (wait.ms !== this.wait.ms) report({ event: 'wait-chosen', ...wait });
    this.wait = wait;
  }
}

function tablesIn({ graphs }: Layout): Table[] {
  return [...graphs.values()].flatMap(({ tables }) => tables);
}
