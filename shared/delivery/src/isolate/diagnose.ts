import { childrenOf, namesIn, namesOf, type ServerError, startsWith, type ViewPath } from '@viewgate/clickhouse';
import { Fault, type LetterError, type RowList } from '@viewgate/core';
import { without } from '../row-lists.ts';
import type { TableDelivery } from '../table-delivery.ts';
import { type Failures, findBadRows } from './find-bad-rows.ts';

export interface Finding {
  readonly path: ViewPath;
  /** The rows that fail here and nowhere above. */
  readonly failures: Failures;
}

export interface Diagnosis {
  /** Rows that the table itself refuses, or in a replay the view that they are meant for. */
  readonly refused: Failures;
  /** Parents first. */
  readonly findings: readonly Finding[];
  /** Failing views with the policy `ignore`, whose rows nobody looks for. */
  readonly ignored: readonly { readonly path: ViewPath; readonly error: ServerError }[];
}

export interface Focus {
  /** Only these paths, with those above and below them. */
  readonly paths?: readonly ViewPath[];
  /** Leaves out the table's own check, for callers whose next insert would show a mistake. */
  readonly trustsEntry?: boolean;
  /** Looks for the rows at fault even where the policy is `ignore`. */
  readonly findsIgnoredRows?: boolean;
}

/** Probes each view with the rows that the views above it let through. It writes nothing. */
export async function diagnose(delivery: TableDelivery, rows: RowList, focus: Focus = {}): Promise<Diagnosis> {
  const findings: Finding[] = [];
  const ignored: Diagnosis['ignored'][number][] = [];

  const descend = async (above: ViewPath, passed: RowList): Promise<void> => {
    for (const view of passed.length > 0 ? childrenOf(delivery.graph, above) : []) {
      const path = [...above, view];
      if (focus.paths && !focus.paths.some((other) => startsWith(other, path) || startsWith(path, other))) continue;
      if (delivery.policyAt(path) === 'ignore' && !focus.findsIgnoredRows) {
        const error = await delivery.inlet.probe(passed, path);
        if (error) await requireSound(delivery, path);
        if (error) ignored.push({ path, error });
        else await descend(path, passed);
        continue;
      }
      const failures = await failuresAt(delivery, passed, path);
      if (failures.size > 0) findings.push({ path, failures });
      await descend(path, without(passed, failures));
    }
  };

  const refused: Failures = focus.trustsEntry ? new Map() : await failuresAt(delivery, rows, delivery.entry);
  await descend(delivery.entry, without(rows, refused));
  return { refused, findings, ignored };
}

/** The paths that throw when all the diagnosed rows are inserted: a view below a failing one never runs. */
export function topmostFailing({ findings, ignored }: Diagnosis): ViewPath[] {
  const paths = [...findings, ...ignored].map(({ path }) => path);
  return paths.filter((path) => !paths.some((other) => other !== path && startsWith(path, other)));
}

export async function failuresAt(delivery: TableDelivery, rows: RowList, path: ViewPath): Promise<Failures> {
  const { graph, inlet, pipeline } = delivery;
  const table = graph.root.name;
  const [started, probesBefore] = [performance.now(), inlet.probes];
  let isSound = false;
  const blame = async (error: ServerError | undefined): Promise<LetterError | undefined> => {
    if (!error) return undefined;
    if (!isSound) await requireSound(delivery, path);
    isSound = true;
    // A constraint's error names the temporary copy.
    const message = error.message.replace(
      /_temporary_and_external_tables\.\S+/,
      (path.at(-1)?.target ?? graph.root).name,
    );
    return { message, code: error.serverCode, name: error.serverName };
  };
  const failures = await findBadRows(rows, {
    index: delivery.traitIndex,
    traits: pipeline.suspicions.traitsOf(table, namesOf(path)),
    probe: async (some) => blame(await inlet.probe(some, path)),
    async probeEach(some) {
      const errors = [];
      for (const error of await inlet.probeEach(some, path)) errors.push(await blame(error));
      return errors;
    },
    columnsFor: (error) => likelyColumns(delivery, path, error),
  });
  const ms = Math.round(performance.now() - started);
  const probes = inlet.probes - probesBefore;
  if (failures.size > 0)
    pipeline.report({ event: 'rows-isolated', block: delivery.block, table, rows: failures.size, probes, ms });
  return failures;
}

/** A view that throws on no rows at all is broken, and no row is to blame. */
export async function requireSound({ inlet, graph }: TableDelivery, path: ViewPath): Promise<void> {
  const error = await inlet.probe(new Uint32Array(), path);
  if (!error) return;
  const name = path.at(-1)?.name ?? graph.root.name;
  const message = `${name} fails even when it is given no rows: ${error.message}`;
  throw new Fault('setup', 'view-broken', message, 'Mend it; the stream resumes by itself.');
}

/** Those that the error mentions, then those that the first view reads, then the rest. */
function likelyColumns({ graph }: TableDelivery, path: ViewPath, error: LetterError): string[] {
  const inError = new Set(error.message.match(/\w+/g));
  const inView = namesIn(path[0]?.select ?? '');
  const rank = (name: string): number => (inError.has(name) ? 0 : inView.has(name) ? 1 : 2);
  return graph.root.columns.map(({ name }) => name).sort((a, b) => rank(a) - rank(b));
}
