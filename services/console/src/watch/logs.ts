import { qualifyName } from '@viewgate/core';
import type { Series } from '../admin/api.ts';
import type { Gauges } from '../gauges.ts';

/** What a view, or the inserts into a table, did in the last minute that the server has logged. */
export interface Work {
  readonly ms: number;
  /** Rows a second. Known for views only. */
  readonly read?: number;
  readonly written?: number;
}

const SPAN_SECONDS = 60;
/** The server writes its logs every 7.5 seconds. */
const DELAY_SECONDS = 8;
const STEP_SECONDS = 20;

const recent = (seconds: number): string => `event_date >= yesterday() AND event_time > now() - ${seconds}`;

const TOKEN = "Settings['insert_deduplication_token']";
/** By the statement, since the log's own list of tables also has those that a view only joins. */
const TARGET =
  "arrayFirst(name -> startsWith(replaceAll(query, '`', ''), concat('INSERT INTO ', name, ' ')), {tables:Array(String)})";

/** The inserts of every member into the stream's tables. */
const inserts = (seconds: number): string =>
  `FROM system.query_log WHERE ${recent(seconds)} AND query_kind = 'Insert' AND startsWith(log_comment, 'viewgate-')
     AND ${TARGET} != ''`;

/** A young process has seen Kafka for less than the whole span, and the rates must agree with each other. */
function spanSeconds(): number {
  return Math.max(DELAY_SECONDS, Math.min(SPAN_SECONDS, Math.round(process.uptime()) - DELAY_SECONDS));
}

/** By the name of the view or the table. Empty where the server keeps no logs. */
export async function readWork(
  gauges: Gauges,
  tables: readonly string[],
  span: number = spanSeconds(),
  delay: number = DELAY_SECONDS,
): Promise<Map<string, Work>> {
  const seconds = span + delay;
  const logged = `event_time <= now() - ${delay}`;
  const [ofTables, ofViews] = await Promise.all([
    gauges.sumLogs<'runs' | 'ms'>(
      ['query_log'],
      `SELECT ${TARGET} AS key, count() AS runs, sum(query_duration_ms) AS ms
       ${inserts(seconds)} AND type = 'QueryFinish' GROUP BY key`,
      { tables },
    ),
    // A block that makes a view throw is sent several times under one token, and its rows count once.
    gauges.sumLogs<'runs' | 'ms' | 'read' | 'written'>(
      ['query_log', 'query_views_log'],
      `SELECT name AS key, count() AS runs, sum(block_ms) AS ms,
              sum(block_read) / ${span} AS read, sum(block_written) / ${span} AS written
       FROM (
         SELECT name, max(send_ms) AS block_ms, max(send_read) AS block_read, max(send_written) AS block_written
         FROM (
           SELECT view_name AS name, initial_query_id AS id, sum(view_duration_ms) AS send_ms,
                  sum(read_rows) AS send_read, sum(written_rows) AS send_written
           FROM system.query_views_log WHERE ${recent(seconds)} AND ${logged} AND status = 'QueryFinish' GROUP BY name, id
         ) AS runs
         JOIN (SELECT DISTINCT query_id AS id, if(${TOKEN} = '', log_comment, ${TOKEN}) AS token ${inserts(seconds)}) AS sends USING id
         GROUP BY name, token
       ) GROUP BY key`,
      { tables },
    ),
  ]);
  const work = new Map<string, Work>();
  for (const [table, { runs, ms }] of ofTables) work.set(table, { ms: ms / runs });
  for (const [view, { runs, ms, ...rows }] of ofViews) work.set(qualifyName(view, ''), { ms: ms / runs, ...rows });
  return work;
}

export async function readInsertTimes(gauges: Gauges, tables: readonly string[]): Promise<Series> {
  const rows = await gauges.sumLogs<'runs' | 'ms'>(
    ['query_log'],
    `SELECT toString(intDiv(toUnixTimestamp(event_time), ${STEP_SECONDS})) AS key, count() AS runs, sum(query_duration_ms) AS ms
     ${inserts(3_600)} AND type = 'QueryFinish' GROUP BY key`,
    { tables },
  );
  const points = Array.from(rows, ([step, { runs, ms }]) => [Number(step) * STEP_SECONDS * 1000, ms / runs] as const);
  return points.sort(([a], [b]) => a - b);
}
