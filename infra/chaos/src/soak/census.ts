import type { Database } from '@viewgate/stack';
import { sum } from '../campaign.ts';
import { OFFSETS_A_SLICE, tallyOf } from './pipeline.ts';

/** Of one Kafka partition's rows: their count, and the sums of their offsets and of those squared. */
type Tally = readonly bigint[];

const NOTHING: Tally = [0n, 0n, 0n];
const spell = (tally: Tally): string => tally.map((figure) => BigInt.asUintN(64, figure)).join(' ');

function tallyBelow(end: number): Tally {
  const n = BigInt(end);
  return [n, (n * (n - 1n)) / 2n, ((n - 1n) * n * (2n * n - 1n)) / 6n];
}

/** Counts every row of a table that could never hold them all. */
export class Census {
  private readonly dropped = new Map<number, Tally>();
  private nextSlice = 0;

  constructor(private readonly db: Database) {}

  /** Counts and drops the slices that lie wholly below an offset that every partition has committed. */
  async dropBelow(offset: number): Promise<void> {
    for (; (this.nextSlice + 1) * OFFSETS_A_SLICE <= offset; this.nextSlice++) {
      await this.add(this.dropped, tallyOf(`hits WHERE _partition_id = '${this.nextSlice}'`));
      await this.db.sql(`ALTER TABLE hits DROP PARTITION ${this.nextSlice}`);
    }
  }

  /** Empty if the table and its views took each offset below `ends` once. */
  async problems(ends: readonly number[]): Promise<string[]> {
    const tables = {
      hits: await this.add(new Map(this.dropped), tallyOf('hits')),
      totals: await this.add(new Map(), 'SELECT lane, n, positions, squares FROM totals'),
    };
    const problems = Object.entries(tables).flatMap(([table, tallies]) =>
      ends.flatMap((end, partition) => {
        const [found, due] = [spell(tallies.get(partition) ?? NOTHING), spell(tallyBelow(end))];
        return found === due ? [] : `${table}, partition ${partition}: count and sums are ${found}, not ${due}`;
      }),
    );
    const routed = Number(await this.db.sql('SELECT sum(n) FROM routes'));
    return routed === sum(ends) ? problems : [...problems, `routes counts ${routed} rows, not ${sum(ends)}`];
  }

  private async add(tallies: Map<number, Tally>, query: string): Promise<Map<number, Tally>> {
    for (const line of (await this.db.sql(query)).split('\n').filter(Boolean)) {
      const [lane, ...figures] = line.split('\t').map(BigInt);
      const before = tallies.get(Number(lane)) ?? NOTHING;
      tallies.set(
        Number(lane),
        figures.map((figure, at) => figure + (before[at] ?? 0n)),
      );
    }
    return tallies;
  }
}
