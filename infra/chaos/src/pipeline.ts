export const TOPICS = ['orders', 'clicks'] as const;
export type Topic = (typeof TOPICS)[number];

/** A campaign's topic, or the consumer group that reads it. */
export const inKafka = (campaign: string, topic: Topic): string => `${campaign}.${topic}`;

export function topicsOf(campaign: string): string[] {
  return TOPICS.flatMap((topic) => [inKafka(campaign, topic), `${inKafka(campaign, topic)}.dlq`]);
}

/** A view `<target>_mv` that passes each row's id on, or sums the ids. */
export interface View {
  readonly source: string;
  readonly target: string;
  readonly isSum?: boolean;
  /** It throws on a row whose value in this column is above the view's limit. Mending it raises the limit. */
  readonly poison?: 'a' | 'b' | 'c' | 'd';
}

/** Finds its limit in the table `limits`. */
export const JOINED: View = { source: 'orders', target: 'joined', poison: 'c' };
/** Each swap gives its rows a new `version`. */
export const SWAPPED: View = { source: 'orders', target: 'swapped', poison: 'd' };
/** It and its target are dropped and made again, which leaves gaps. */
export const DROPPED: View = { source: 'orders', target: 'dropped' };

/** A view comes after the one that feeds it. */
export const VIEWS: readonly View[] = [
  { source: 'orders', target: 'copies' },
  { source: 'orders', target: 'order_sums', isSum: true },
  { source: 'orders', target: 'upper', poison: 'a' },
  { source: 'upper', target: 'lower', poison: 'b' },
  { source: 'lower', target: 'lower_sums', isSum: true },
  JOINED,
  SWAPPED,
  DROPPED,
  { source: 'audits', target: 'audit_sums', isSum: true },
  { source: 'clicks', target: 'click_sums', isSum: true },
  { source: 'clicks', target: 'checked_clicks', poison: 'a' },
];

export const SOURCES = ['orders', 'audits', 'clicks'] as const;
export const BUCKETS = 64;

const POISONS = 'a UInt32, b UInt32, c UInt32, d UInt32';

export function selectOf(view: View, limit = 0, version = 0): string {
  const { source, isSum, poison } = view;
  if (isSum) return `SELECT id % ${BUCKETS} AS bucket, count() AS n, sum(id) AS total FROM ${source} GROUP BY bucket`;
  const passed = poison ? `throwIf(${poison} > ${view === JOINED ? 'most' : limit}, 'poisoned')` : '0';
  const join = view === JOINED ? 'CROSS JOIN (SELECT max(most) AS most FROM limits) AS known' : '';
  return `SELECT id, a, b, c, d, ${version} + ${passed} AS version FROM ${source} ${join}`;
}

/** Safe to repeat. */
export function mendOf(view: View, limit: number, version = 0): string {
  return view === JOINED
    ? `INSERT INTO limits SETTINGS async_insert = 0 VALUES (${limit})`
    : `ALTER TABLE ${view.target}_mv MODIFY QUERY ${selectOf(view, limit, version)}`;
}

/** Safe to repeat. The window is the one that `prepare` sets. */
export function creationOf(view: View): string {
  const table = view.isSum
    ? '(bucket UInt32, n UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY bucket'
    : `(id UInt32, ${POISONS}, version UInt32) ENGINE = MergeTree ORDER BY id`;
  return `CREATE TABLE IF NOT EXISTS ${view.target} ${table} SETTINGS non_replicated_deduplication_window = 10000;
    CREATE MATERIALIZED VIEW IF NOT EXISTS ${view.target}_mv TO ${view.target} AS ${selectOf(view)}`;
}

export const SCHEMA = [
  'CREATE TABLE limits (most UInt32) ENGINE = MergeTree ORDER BY most',
  ...SOURCES.map(
    (table) =>
      `CREATE TABLE ${table} (id UInt32, event UInt32, amount Int32, ${POISONS}, CONSTRAINT paid CHECK amount >= 0)
       ENGINE = MergeTree ${table === 'orders' ? 'PARTITION BY id % 2' : ''} ORDER BY id`,
  ),
  ...VIEWS.map(creationOf),
].join(';\n');

export const SESSION_MS = 2_000;

export function configOf(brokers: readonly string[], url: string, database: string): object {
  const block = { max_wait: '300ms' };
  return {
    kafka: { brokers, group: database, session_timeout: `${SESSION_MS}ms` },
    clickhouse: { url, database, request_timeout: '5s' },
    http: { port: 0 },
    log_level: 'debug',
    streams: {
      orders: {
        topic: inKafka(database, 'orders'),
        table: 'orders',
        block,
        routes: [
          { when: { field: 'kind', equals: 'audit' }, table: 'audits' },
          { when: { field: 'kind', equals: 'noise' }, drop: true },
        ],
      },
      clicks: { topic: inKafka(database, 'clicks'), table: 'clicks', block, dedupe: { key: 'event', window: '30d' } },
    },
  };
}
