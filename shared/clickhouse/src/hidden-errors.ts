import { randomUUID } from 'node:crypto';
import { Fault, pause } from '@viewgate/core';
import type { ClickHouse, Settings } from './connection.ts';
import { classify, ServerError } from './errors.ts';
import type { Graph, View } from './graph.ts';
import { flushLogs, unlessRefused } from './logs.ts';
import { tableNameAt, tokenize } from './sql.ts';

/** What an insert with view errors ignored really did. Passing and set-up errors are thrown instead. */
export type HiddenOutcome =
  /** Exactly the expected views threw, and each on data. */
  | 'as-expected'
  | 'unexpected'
  /** Only data errors were hidden, but other queries raised some at the same time and no log tells whose they were. */
  | 'unattributed';

interface Counter {
  /** Changes when another server answers, or the same one after a restart. */
  readonly host: string;
  readonly uptime: number;
  readonly code: number;
  readonly name: string;
  readonly count: number;
  readonly message: string;
  readonly queryId: string;
}

/** A Replicated table counts this on every resend. */
const INSERT_WAS_DEDUPLICATED = 389;
/** What a view two or more levels below a failed one logs, as an unknown error. The failed one logs the cause. */
const ERROR_FROM_ABOVE = 'Unknown exception. Code: 1002, type: DB::BeginingViewsTransform::ExternalException';
/** Twice the server's default time between flushes of its logs. */
const LOG_WAIT_MS = 15_000;

/**
 * Runs an insert with `materialized_views_ignore_errors`, which hides a healthy view's passing fault as readily as a
 * bad row. `expected` has a view once for each path on which it should throw.
 */
export async function insertIgnoringViewErrors(
  clickhouse: ClickHouse,
  graph: Graph,
  expected: readonly View[],
  insert: (settings: Settings) => Promise<void>,
): Promise<HiddenOutcome> {
  const comment = `viewgate-${randomUUID()}`;
  const started = performance.now();
  const before = await readCounters(clickhouse);
  await insert({
    materialized_views_ignore_errors: 1,
    log_comment: comment,
    query_id: comment,
    log_queries: 1,
    log_query_views: 1,
  });
  const after = await readCounters(clickhouse);

  const risen = after
    .map((counter) => ({
      ...counter,
      count: counter.count - (before.find(({ code }) => code === counter.code)?.count ?? 0),
    }))
    .filter(({ code, count }) => count !== 0 && code !== INSERT_WAS_DEDUPLICATED);
  const isSameServer = before[0]?.host === after[0]?.host && (before[0]?.uptime ?? 0) <= (after[0]?.uptime ?? 0);
  const graver = risen.filter(({ code, message }) => classify(code, message) !== 'data');
  const isOnlyData = isSameServer && graver.length === 0;
  const count = risen.reduce((sum, counter) => sum + counter.count, 0);
  const culprits = risen.flatMap(({ message }) => culpritOf(message, graph) ?? []);
  const hasStranger = culprits.some((view) => !expected.includes(view));
  const addsUp = isOnlyData && count === expected.length && !hasStranger;
  if (addsUp && risen.every(({ queryId, message }) => queryId === comment || culpritOf(message, graph)))
    return 'as-expected';

  const logged = await readViewsLog(clickhouse, comment, started);
  const hidden = logged?.find(({ code, message }) => classify(code, message) !== 'data');
  const fault = logged ? hidden : graver.find(({ message }) => culpritOf(message, graph));
  if (fault) throw new ServerError(fault.code, fault.name, fault.message);
  if (logged) {
    const failed = new Set(logged.flatMap(({ message }) => culpritOf(message, graph) ?? []));
    return failed.size === new Set(expected).size && expected.every((view) => failed.has(view))
      ? 'as-expected'
      : 'unexpected';
  }
  if (addsUp) return 'as-expected';
  if (isOnlyData) return count < expected.length || hasStranger ? 'unexpected' : 'unattributed';
  throw new Fault(
    'passing',
    'insert-unverified',
    `The server counted ${graver[0]?.name ?? 'its errors anew'} during an insert that ignored view errors, so a healthy view may have missed the block.`,
    'It is sent again. On a busy server, turn on query_log and query_views_log, which tell whose error it was.',
  );
}

/** An error names the path that it came by, innermost first. */
export function culpritOf(message: string, graph: Graph): View | undefined {
  const [, named] = message.split('while pushing to view ');
  const name = tableNameAt(tokenize(named ?? ''), 0);
  return graph.views.find((view) => view.database === name?.database && view.table === name.table);
}

function readCounters(clickhouse: ClickHouse): Promise<Counter[]> {
  // The row for code 0 is always there, and names the server even if it has had no error yet.
  return clickhouse.rows(
    `SELECT hostName() AS host, uptime() AS uptime, code, any(name) AS name, sum(value) AS count,
            argMax(last_error_message, last_error_time) AS message, argMax(query_id, last_error_time) AS queryId
     FROM system.errors WHERE value > 0 OR code = 0 GROUP BY code
     SETTINGS system_events_show_zero_values = 1`,
  );
}

type LoggedError = Pick<Counter, 'code' | 'name' | 'message'>;

/** Undefined where the server keeps no such logs, or this user may not read them. */
async function readViewsLog(
  clickhouse: ClickHouse,
  comment: string,
  started: number,
): Promise<LoggedError[] | undefined> {
  if ((await flushLogs(clickhouse, ['query_log', 'query_views_log'])) === 'absent') return undefined;
  for (const deadline = Date.now() + LOG_WAIT_MS; Date.now() < deadline; await pause(500)) {
    const views = await clickhouse
      .rows<LoggedError>(
        `SELECT exception_code AS code, errorCodeToName(exception_code) AS name, exception AS message
         FROM system.query_views_log
         WHERE event_date >= yesterday() AND event_time >= now() - {seconds:UInt32} AND initial_query_id IN (
           SELECT query_id FROM system.query_log
           WHERE event_date >= yesterday() AND event_time >= now() - {seconds:UInt32} AND log_comment = {comment:String} AND type = 'QueryFinish')`,
        { comment, seconds: Math.ceil((performance.now() - started) / 1000) + 1 },
      )
      .catch(unlessRefused);
    if (views?.length !== 0)
      return views?.filter(({ code, message }) => code !== 0 && !message.startsWith(ERROR_FROM_ABOVE));
  }
  return undefined;
}
