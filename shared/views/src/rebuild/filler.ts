import {
  type ClickHouse,
  type Graph,
  namesIn,
  namesOf,
  pathsBelow,
  storedColumns,
  type Table,
  type TableName,
  tokenize,
  type View,
  type ViewPath,
  ViewRunner,
} from '@viewgate/clickhouse';
import type { RowList } from '@viewgate/core';
import { type Failures, findBadRows, type Trait, without } from '@viewgate/delivery';
import { BatchRows } from './batch-rows.ts';
import type { Batch } from './batches.ts';
import { refusal } from './context.ts';
import { type Lettered, recallLetters, writeRowLetters } from './letters.ts';
import { nameOf } from './plan.ts';
import type { Run } from './record.ts';

/** One frozen table's way through some views. */
export interface Job {
  readonly table: Table;
  readonly graph: Graph;
  readonly filter: string;
  /** Rows that are carried over have no view to be replayed into. */
  readonly carriesInto?: TableName;
}

export class Filler {
  readonly runner: ViewRunner;
  private readonly paths: readonly ViewPath[];
  private readonly traits: readonly Trait[][];
  private readonly columns: readonly string[];

  constructor(
    private readonly run: Run,
    private readonly job: Job,
    private readonly clickhouse: ClickHouse,
  ) {
    this.runner = new ViewRunner(clickhouse, job.graph);
    this.paths = pathsBelow(job.graph);
    this.traits = this.paths.map(() => []);
    this.columns = columnsRead(job);
  }

  /** As with a block, letters come before the write that leaves their rows out, and a token makes the write safe to repeat. */
  async write(batch: Batch): Promise<void> {
    const { run, job, runner } = this;
    const rows = new BatchRows(this.clickhouse, job.table, this.columns, job.filter, batch);
    const all = await rows.list();
    const begun = run.progress.writing;
    const lettered: Lettered = begun === undefined ? new Map() : await recallLetters(run);
    const passed = new Map<View | undefined, RowList>([[undefined, all]]);

    for (const [index, path] of this.paths.entries()) {
      const view = path.at(-1) as View;
      let list = without(passed.get(path.at(-2)) as RowList, lettered.get(String(namesOf(path))) ?? new Map());
      const isWritten = begun !== undefined && index < begun;
      const error = list.length === 0 || isWritten ? undefined : await runner.probe(rows.input(list), path);
      if (error && job.carriesInto) {
        throw refusal(
          `An old row does not fit ${nameOf(job.carriesInto)}: ${error.message}`,
          'Widen the new table, or the range.',
        );
      }
      if (error && index === begun) {
        throw refusal(
          `${view.name} now fails on rows that it passed before the interruption: ${error.message}`,
          'Start again.',
        );
      }
      if (error) {
        const failures = await this.isolate(rows, list, index, error.message);
        // From here on, a repeat of the batch looks for its letters.
        await run.save({ writing: run.progress.writing ?? -1 });
        await writeRowLetters(run, rows, path, failures);
        run.step('lettered');
        list = without(list, failures);
      }
      passed.set(view, list);
      if (list.length === 0 || isWritten || view.target.engine === 'Null') continue;
      await run.save({ writing: index });
      const token = ['viewgate', job.table.table, batch.start.part, batch.start.offset, index].join('-');
      await runner.keep(rows.input(list), path, { insert_deduplication_token: token });
      run.step('written');
    }
    const cursors = { ...run.progress.cursors, [job.table.table]: batch.next };
    await run.save({ cursors, rows: run.progress.rows + batch.rows, writing: undefined });
  }

  private async isolate(rows: BatchRows, list: RowList, index: number, message: string): Promise<Failures> {
    const path = this.paths[index] as ViewPath;
    const inError = new Set(message.match(/\w+/g));
    const likely = this.columns.toSorted((a, b) => Number(inError.has(b)) - Number(inError.has(a)));
    const traits = this.traits[index] as Trait[];
    await rows.loadTraits(traits.flat().map(({ column }) => column));
    return findBadRows(list, {
      index: rows.traitIndex,
      traits,
      columnsFor: () => likely,
      probe: async (some) => {
        const error = await this.runner.probe(rows.input(some), path);
        // Only rows that the known traits do not explain call for new ones.
        if (error && some.length > 1) await rows.loadTraits(likely);
        return error && { message: error.message, code: error.serverCode, name: error.serverName };
      },
    });
  }
}

/** Reading the other columns would be most of the work on a wide table. */
function columnsRead({ table, graph }: Job): string[] {
  const { select } = graph.children[0] as View;
  const names = namesIn(select);
  const stored = storedColumns(table).map(({ name }) => name);
  const hasStar = tokenize(select).some(
    ({ text }, at, tokens) => text === '*' && /^(SELECT|DISTINCT|[,.(])$/.test(tokens[at - 1]?.text ?? ''),
  );
  const hasAlias = graph.root.columns.some(({ name, defaultKind }) => defaultKind === 'ALIAS' && names.has(name));
  // The columns of a Nested must have equal lengths, and a table that is not `shape` computes what is left out.
  const needsAll = hasStar || hasAlias || names.has('COLUMNS') || graph.root === table;
  const read = stored.filter((name) => needsAll || names.has(name) || name.includes('.'));
  return read.length > 0 ? read : stored.slice(0, 1);
}
