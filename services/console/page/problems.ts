import type { AuditReport, CauseList, Finding, Hold, Overview } from '../src/admin/api.ts';
import { counted, whole } from './format.ts';
import { hrefOf } from './route.ts';

/** The name of the graph's first node. No table's name is without a dot. */
export const TOPIC = 'topic';

/** The server slows inserts down at 1,000 parts in a partition. */
export const MANY_PARTS = 300;

/** Something that is wrong, and the node of the graph where it is. */
export interface Problem {
  readonly kind: 'hold' | 'letters' | 'check' | 'audit' | 'parts';
  readonly at: string;
  readonly tone: 'bad' | 'warn';
  /** Fits on a node. */
  readonly label: string;
  readonly message: string;
  readonly fix?: string;
  readonly isFixCode?: boolean;
  readonly href?: string;
}

export function countLetters(list: CauseList | undefined): number {
  return list?.causes.reduce((sum, { count }) => sum + count, list.unlisted) ?? 0;
}

/** The gravest first. */
export function problemsOf(
  overview: Overview,
  letters: CauseList | undefined,
  findings: readonly Finding[] = [],
  audit?: AuditReport | null,
): Problem[] {
  const { stream, hops, holds } = overview;
  const nodeOf = (name: string | undefined): string =>
    (hops.find((hop) => hop.name === name) ?? hops.find(({ target }) => target === name) ?? hops[0])?.name ?? TOPIC;

  const problems: Problem[] = [
    ...holds.map(
      (hold): Problem => ({
        kind: 'hold',
        at: placeOfHold(hold, overview) ?? nodeOf(undefined),
        tone: hold.kind === 'passing' ? 'warn' : 'bad',
        label: `${hold.kind === 'passing' ? 'Retrying' : 'Held'}: ${hold.code}`,
        message: hold.message,
        fix: hold.fix,
      }),
    ),
    ...(letters?.causes ?? []).map(
      ({ id, count, stage, view, table, error }): Problem => ({
        kind: 'letters',
        at: stage === 'decode' && !table ? TOPIC : nodeOf(view ?? table),
        tone: 'warn',
        label: `${counted(count, 'letter')}: ${error.column ? `column “${error.column}”` : (error.name ?? 'unreadable')}`,
        message: error.message,
        href: hrefOf({ stream, tab: 'letters', cause: id }),
      }),
    ),
    ...(audit?.hops ?? []).flatMap(({ view, findings }) =>
      findings.map(
        ({ kind, message, fix }): Problem => ({
          kind: 'audit',
          at: nodeOf(view),
          tone: 'bad',
          label: `Audit: ${kind}`,
          message,
          fix,
        }),
      ),
    ),
    ...findings.flatMap(({ severity, rule, object, message, fix, fixKind }): Problem | [] =>
      severity === 'info'
        ? []
        : {
            kind: 'check',
            at: nodeOf(object),
            tone: severity === 'error' ? 'bad' : 'warn',
            label: `Check: ${rule}`,
            message,
            fix,
            isFixCode: fixKind !== 'advice',
          },
    ),
    ...hops.flatMap(({ name, target, fullest = 0 }): Problem | [] =>
      fullest < MANY_PARTS
        ? []
        : {
            kind: 'parts',
            at: name,
            tone: 'warn',
            label: `${whole(fullest)} parts in a partition`,
            message: `Merges in ${target} are behind. By default ClickHouse slows inserts at 1,000 parts in one partition.`,
            fix: "Raise the stream's `block.max_wait`, or partition the table more coarsely.",
          },
    ),
  ];
  return problems.sort((a, b) => Number(b.tone === 'bad') - Number(a.tone === 'bad'));
}

/** A hold has no field for its place, but its message names it. A view says more than the table that it reads. */
function placeOfHold({ code, message }: Hold, { hops }: Overview): string | undefined {
  const mentions = (name: string): boolean =>
    message
      .split(name)
      .slice(1)
      .some((rest) => !/^\w/.test(rest));
  const hop =
    hops.find(({ kind, name }) => kind === 'view' && mentions(name)) ?? hops.find(({ target }) => mentions(target));
  return hop?.name ?? (/kafka|topic|offset|place|intent|registry|schema/.test(code) ? TOPIC : undefined);
}
