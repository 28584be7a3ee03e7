export interface MetricSpec {
  readonly type: 'counter' | 'gauge' | 'histogram';
  /** Besides `stream`, which every metric has. */
  readonly labels: readonly string[];
  readonly help: string;
  readonly buckets?: readonly number[];
}

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];
const ROWS = [1, 10, 100, 1e3, 1e4, 5e4, 1e5, 2.5e5, 5e5, 1e6, 5e6];
const BYTES = [10, 13, 16, 18, 20, 22, 24, 25, 26, 27, 28].map((power) => 2 ** power);

type Spec<Type, Label> = Omit<MetricSpec, 'type' | 'labels'> & {
  readonly type: Type;
  readonly labels: readonly Label[];
};

function counter<Label extends string = never>(help: string, ...labels: Label[]): Spec<'counter', Label> {
  return { type: 'counter', help, labels };
}

function gauge<Label extends string = never>(help: string, ...labels: Label[]): Spec<'gauge', Label> {
  return { type: 'gauge', help, labels };
}

function histogram<Label extends string = never>(
  buckets: readonly number[],
  help: string,
  ...labels: Label[]
): Spec<'histogram', Label> {
  return { type: 'histogram', help, labels, buckets };
}

export const PREFIX = 'viewgate_';

/** Every metric. The table in docs/metrics.md is made from this list. */
export const METRICS = {
  lag_records: gauge("Offsets between the group's commit and the end of the partition.", 'topic', 'partition'),
  assigned_partitions: gauge('Partitions that this member was given when it last joined.'),
  records_total: counter('Kafka records in closed blocks.'),
  rows_total: counter('Rows in closed blocks, those that became letters of the stage table included.'),
  tombstones_total: counter('Records with no value.'),
  dropped_total: counter('Items that a route dropped.'),
  duplicates_total: counter('Rows dropped because their `dedupe` key had been seen.'),
  ledger_prune_failures_total: counter('Times that the dedupe ledger could not be pruned.'),
  unknown_fields_total: counter('Fields that no column takes.', 'field'),
  missing_fields_total: counter("Values that were absent, and took their type's default.", 'column'),
  block_rows: histogram(ROWS, 'Rows in a block.'),
  block_bytes: histogram(BYTES, 'Memory that a filled block takes.'),
  block_duration_seconds: histogram(SECONDS, 'Time from a filled block to its commit, retries included.'),
  block_wait_seconds: gauge('How long a block gathers rows, as block sizing last chose.'),
  blocks_recovered_total: counter('Blocks that were left open, and taken up again.'),
  insert_duration_seconds: histogram(SECONDS, 'Time for one INSERT, with all its views.', 'table'),
  inserts_refused_total: counter('Inserts that failed on a row.', 'table'),
  probes_total: counter('Queries spent on finding failing rows.', 'table'),
  view_duration_seconds: gauge('Mean time of one run of a view, over the last five minutes.', 'view'),
  view_busy_ratio: gauge('Seconds spent in a view for each second, over the last five minutes.', 'view'),
  letters_total: counter('Dead letters written. The view is empty where none threw.', 'stage', 'view'),
  view_lost_blocks_total: counter('Blocks lost by a view with the policy ignore.', 'view'),
  view_lost_rows_total: counter('Rows of the table in those blocks.', 'view'),
  graph_changes_total: counter("Changes seen in a table's columns or views.", 'table'),
  ingest_requests_total: counter('HTTP ingest requests, by the status of the answer.', 'status'),
  ingest_events_total: counter('Events in those requests, accepted or rejected.', 'outcome'),
  ready: gauge('1 if the stream has started and is not held.'),
  paused: gauge('1 if the stream is paused.'),
  hold_seconds: gauge('Age of the hold that stops the stream; absent if there is none.', 'kind', 'code'),
  holds_total: counter('Holds raised.', 'kind', 'code'),
  active_parts: gauge("Active parts of the stream's table, or of a view's target.", 'table'),
  partition_active_parts: gauge("Active parts in that table's fullest partition, which the server limits.", 'table'),
  check_findings: gauge('Findings of the last check of the tables and views.', 'rule', 'severity', 'object'),
  check_failures_total: counter('Checks that could not run.'),
  audit_ok: gauge('0 if the last audit has a finding at this hop.', 'view'),
  audit_judged: gauge('0 if the last audit could not judge this hop.', 'view'),
  audit_pass_ratio: gauge("The share of its source's rows that a view passed in the last audit.", 'view'),
  audit_duration_seconds: gauge('Time that the last audit took.'),
  audit_timestamp_seconds: gauge('When this member last finished an audit.'),
  audit_failures_total: counter('Audits that could not run.'),
  reading_up: gauge('0 if the query behind lag, parts or view times failed or was late.', 'reading'),
} as const satisfies Record<string, MetricSpec>;
