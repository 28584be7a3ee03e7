const NEVER_SPLIT = '1000000000000';

/** What every insert sends, because the promise rests on it. */
export const PINNED_SETTINGS: Readonly<Record<string, string>> = {
  async_insert: '0',
  insert_deduplicate: '1',
  deduplicate_insert: 'enable',
  deduplicate_blocks_in_dependent_materialized_views: '1',
  deduplicate_insert_select: 'enable_when_possible',
  // A token covers one chunk, and a view is all-or-nothing only while its output stays one block.
  use_strict_insert_block_limits: '0',
  max_insert_block_size: NEVER_SPLIT,
  min_insert_block_size_rows: NEVER_SPLIT,
  min_insert_block_size_bytes: NEVER_SPLIT,
  min_insert_block_size_rows_for_materialized_views: '0',
  min_insert_block_size_bytes_for_materialized_views: '0',
  max_insert_threads: '1',
  input_format_parallel_parsing: '0',
  // Each of these could drop rows or a whole view with no error.
  materialized_views_ignore_errors: '0',
  ignore_materialized_views_with_dropped_target_table: '0',
  input_format_allow_errors_num: '0',
  input_format_allow_errors_ratio: '0',
  input_format_skip_unknown_fields: '0',
  timeout_overflow_mode: 'throw',
  read_overflow_mode: 'throw',
  group_by_overflow_mode: 'throw',
  sort_overflow_mode: 'throw',
  set_overflow_mode: 'throw',
  join_overflow_mode: 'throw',
  distinct_overflow_mode: 'throw',
  // How a block says that a row takes a column's default.
  input_format_null_as_default: '1',
  input_format_defaults_for_omitted_fields: '1',
  input_format_native_allow_types_conversion: '1',
  insert_allow_materialized_columns: '1',
};

/** Settings whose value differs from insert to insert, or that have no safe value. */
const RESERVED_SETTINGS: Readonly<Record<string, string>> = {
  insert_deduplication_token: "viewgate sends each block's id as the token",
  log_comment: 'viewgate finds its own inserts in the query log by it',
  max_partitions_per_insert_block: "viewgate derives it from the tables' deduplication windows",
  parallel_view_processing: 'set it beside "table", not under "settings"',
  additional_table_filters: 'it would hide rows from views',
  max_insert_block_size_rows: 'a token covers a block only while the server does not split it',
  max_insert_block_size_bytes: 'a token covers a block only while the server does not split it',
  limit: 'it would drop rows',
  offset: 'it would drop rows',
  compatibility: 'it changes how tokens work',
  session_id: 'viewgate manages its own sessions',
  query_id: 'viewgate manages its own query ids',
  query: 'it is not a setting',
  database: 'set it under "clickhouse"',
};

export function refusalOfSetting(name: string, value: string | number | boolean): string | undefined {
  const given = String(typeof value === 'boolean' ? Number(value) : value);
  if (Object.hasOwn(RESERVED_SETTINGS, name)) return `cannot be set: ${RESERVED_SETTINGS[name]}`;
  if (Object.hasOwn(PINNED_SETTINGS, name) && PINNED_SETTINGS[name] !== given) {
    return `cannot be set to ${given}: exactly-once delivery needs it at ${PINNED_SETTINGS[name]}`;
  }
  return undefined;
}
