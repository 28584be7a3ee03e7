import {
  type ClickHouse,
  type Graph,
  isBefore26_12,
  readPartCounters,
  rulesOf,
  type Server,
  type Table,
  type View,
  windowOf,
} from '@viewgate/clickhouse';
import { Fault, type StreamConfig, shortHash } from '@viewgate/core';
import { type Fingerprint, facts } from './journal.ts';

const tableKey = (table: Table): string => shortHash([table.identity, table.engine], 6);

export function begunKey(table: string): string {
  return shortHash([table], 6);
}

export function routingOf({ table, routes, dedupe }: StreamConfig): string {
  return shortHash([table, JSON.stringify(routes), JSON.stringify([dedupe?.key, dedupe?.header])]);
}

export const nameKey = (view: View): string => shortHash([view.name], 6);
export const targetKey = (view: View): string => tableKey(view.target);
/** Of what decides whether the view throws. */
export const rulesKey = (view: View): string => shortHash([view.select, rulesOf(view.target)], 4);

function edgeOf(view: View, server: Server): Fingerprint['views'][number] {
  // On 26.3 an ALTER changes a view's key, and a restart changes it back.
  const mayBeAltered = isBefore26_12(server) && view.modifiedAt >= server.startedAt - 2;
  const key = mayBeAltered ? shortHash([view.uuid, view.createQuery, view.modifiedAt], 4) : '';
  return [nameKey(view), key, tableKey(view.target), rulesKey(view)];
}

export async function takeFingerprint(clickhouse: ClickHouse, graph: Graph): Promise<Fingerprint> {
  const counters = await readPartCounters(clickhouse, graph.tables);
  return {
    views: graph.views.map((view) => edgeOf(view, graph.server)),
    root: shortHash([rulesOf(graph.root)], 4),
    parts: Object.fromEntries(Array.from(counters, ([table, count]) => [tableKey(table), count])),
    time: Date.now(),
  };
}

export function doubtfulResend(block: string, code: string, reason: string): Fault {
  return new Fault(
    'judgement',
    code,
    `The block ${block} may be partly written, and sending it again could count rows twice: ${reason}.`,
    'Look at the tables, then run `viewgate resume --resend` to send it anyway, or `viewgate resume --skip` to go on without it.',
  );
}

/** Throws unless the tokens of what was sent under `before` would still be recognised. */
export function requireExactResend(
  block: string,
  graph: Graph,
  before: Fingerprint,
  now: Fingerprint,
  known: readonly string[],
): void {
  const tokenKey = (edge: readonly string[]): string => String(edge.slice(0, 3));
  const current = new Set(now.views.map(tokenKey));
  const earlier = new Set(before.views.map(tokenKey));
  const orphanedTargets = before.views.filter((edge) => !current.has(tokenKey(edge))).map(([, , target]) => target);
  for (const view of graph.views) {
    const isSame = earlier.has(tokenKey(edgeOf(view, graph.server)));
    if (isSame || !orphanedTargets.includes(tableKey(view.target)) || known.includes(facts.broken(view.name))) continue;
    const reason = `the view ${view.name} was renamed or replaced (or, before ClickHouse 26.12, altered or reloaded), so ${view.target.name} would take it as new`;
    throw doubtfulResend(block, 'view-changed', reason);
  }

  for (const table of graph.tables) {
    const window = windowOf(table, graph.server);
    const written = (now.parts[tableKey(table)] ?? 0) - (before.parts[tableKey(table)] ?? Number.POSITIVE_INFINITY);
    const isExpired = written > 0 && now.time - before.time > window.seconds * 1000;
    if (written <= window.parts && !isExpired) continue;
    const reason = `${table.name} has taken up to ${written} parts since ${new Date(before.time).toISOString()}, and may have forgotten its token`;
    throw doubtfulResend(block, 'window-passed', reason);
  }
}

/** Whether the table itself may refuse rows that it took under `before`. */
export function rootChangedSince(before: Fingerprint, graph: Graph): boolean {
  return before.root !== shortHash([rulesOf(graph.root)], 4);
}
