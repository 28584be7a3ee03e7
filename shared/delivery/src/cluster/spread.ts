import { blaming, isReplicated, storesOf } from '@viewgate/clickhouse';
import { shortHash, type TableRows } from '@viewgate/core';
import { doubtfulResend } from '../fingerprint.ts';
import type { Failures } from '../isolate/find-bad-rows.ts';
import { facts, knows, note, type Recalled } from '../journal.ts';
import { Omissions } from '../omissions.ts';
import type { Parcel } from '../parcel.ts';
import type { Site } from '../pipeline.ts';
import { keepRows } from '../row-lists.ts';
import { type Attempt, TableDelivery } from '../table-delivery.ts';
import { type Placement, place } from './placement.ts';
import { ShardJournal, takingTurns } from './shard-journal.ts';

type Rows = Parcel['tables'][number];

/** The delivery of the rows that one server is to get. */
export interface Share {
  readonly shard: string | undefined;
  readonly delivery: TableDelivery;
  readonly rows: TableRows;
}

/** One attempt, as an attempt on each of its servers. On a single server that is the attempt itself. */
export class Spread {
  private readonly attempts = new Map<Site, Attempt>();

  private constructor(
    private readonly attempt: Attempt,
    private readonly recalled: Recalled,
    private readonly placements: ReadonlyMap<TableRows, Placement>,
  ) {
    const { layout, parcel, journal } = attempt;
    const inTurn = takingTurns();
    for (const site of layout.cluster?.sites ?? []) {
      // A shard skips a token that it knows, so rows that are placed anew must come under another.
      const scope = site.shard && shortHash([site.shard, ...this.digests], 6);
      this.attempts.set(site, {
        ...attempt,
        pipeline: site.pipeline,
        // A replay can bring a table of its own.
        layout: { ...site.layout, graphs: new Map([...layout.graphs, ...site.layout.graphs]) },
        parcel: scope ? { ...parcel, block: `${parcel.block}-${scope}` } : parcel,
        journal: scope ? new ShardJournal(journal, `${scope}.`, site.shard, inTurn) : journal,
      });
    }
  }

  static async of(attempt: Attempt, recalled: Recalled = new Map()): Promise<Spread> {
    const { layout, parcel } = attempt;
    const placements = new Map<TableRows, Placement>();
    if (layout.cluster)
      for (const { rows } of parcel.tables) placements.set(rows, await place(attempt, layout.cluster, rows, recalled));
    return new Spread(attempt, recalled, placements);
  }

  /** Runs `work` on every share of these rows at once. It ends only when all have, and then throws the first fault. */
  async each<T>(table: Rows, work: (share: Share) => Promise<T>): Promise<T[]> {
    const running = this.sharesOf(table).map((share) =>
      work(share)
        .finally(() => share.delivery.inlet.close())
        .catch(blaming(share.shard)),
    );
    await Promise.allSettled(running);
    return Promise.all(running);
  }

  /** Those of the rows on which the sharding key throws. */
  unplaced({ rows, list }: Rows): Failures {
    const failures: Failures = this.placements.get(rows)?.failures ?? new Map();
    if (failures.size === 0) return failures;
    return new Map(
      Array.from(
        keepRows(list, (row) => failures.has(row)),
        (row) => [row, failures.get(row)!],
      ),
    );
  }

  async letterUnplaced(table: Rows): Promise<void> {
    const { parcel, journal } = this.attempt;
    const failures = this.unplaced(table);
    if (failures.size > 0)
      await new Omissions(table.rows, parcel.itemsIn, journal, this.recalledOn(undefined)).reject(failures);
  }

  /** Records where the rows go, and throws if an earlier attempt may have sent them anywhere else. */
  async settle(): Promise<void> {
    const { journal, parcel } = this.attempt;
    const { placement } = this;
    const isBound = ({ progress }: Attempt['journal']): boolean =>
      !progress.forced && Object.keys(progress.begun).length > 0;
    if (journal.progress.placement !== placement) {
      const reason =
        'the shards, their weights or the values of the sharding key have changed, and undoing that ends this hold';
      if (isBound(journal)) throw doubtfulResend(parcel.block, 'shards-changed', reason);
      await journal.save({ ...journal.progress, placement });
    }
    for (const [site, { journal: own }] of this.attempts) {
      const marks = marksOf(site);
      const reason = `it was not sent to ${site.pipeline.clickhouse.url} before, nor to a replica with the same tables and views`;
      if (isBound(own) && !marks.some((mark) => knows(own, mark)))
        throw doubtfulResend(parcel.block, 'server-changed', reason);
      const hasMoved = isBound(own) && !knows(own, marks[0]);
      await note(own, ...marks, ...(hasMoved ? [facts.moved] : []));
    }
  }

  private get digests(): string[] {
    return Array.from(this.placements, ([{ table }, { digest }]) => (digest ? `${table} ${digest}` : ''))
      .filter(Boolean)
      .sort();
  }

  /** Undefined for one shard. */
  private get placement(): string | undefined {
    const { sites = [] } = this.attempt.layout.cluster ?? {};
    if (sites.length < 2) return undefined;
    return shortHash([...sites.map(({ shard, weight }) => `${shard} ${weight}`), ...this.digests]);
  }

  private sharesOf(table: Rows): Share[] {
    const { rows } = table;
    const placement = this.placements.get(rows);
    if (!placement)
      return [{ shard: undefined, rows, delivery: new TableDelivery(this.attempt, table, this.recalled) }];
    return placement.split(table.list).map(([site, list]) => {
      const { shard } = site;
      return {
        shard,
        rows,
        delivery: new TableDelivery(this.attempts.get(site)!, { rows, list }, this.recalledOn(shard)),
      };
    });
  }

  /** Each shard has letters of its own for a record, but a replay rewrites the one letter that it was given. */
  private recalledOn(shard: string | undefined): Recalled {
    const { isReplay } = this.attempt.parcel;
    return new Map(
      Array.from(this.recalled, ([record, misses]) => [
        record,
        misses.filter(
          (miss) => miss.shard === shard || miss.stage === 'decode' || (isReplay && miss.stage === 'table'),
        ),
      ]),
    );
  }
}

/** A server that has either of these knows the tokens of what was sent to this one. */
function marksOf({ pipeline, layout }: Site): [server: string, ...replica: string[]] {
  const graphs = [...layout.graphs.values()];
  const sharesTokens = graphs.every(({ tables }) =>
    tables.every((table) => isReplicated(table) || table.engine === 'Null'),
  );
  const views = graphs.flatMap((graph) => graph.views.map(({ name, select }) => `${name} ${select}`)).sort();
  return [
    shortHash(['server', pipeline.clickhouse.url]),
    ...(sharesTokens ? [shortHash(['replica', ...storesOf(graphs), ...views])] : []),
  ];
}
