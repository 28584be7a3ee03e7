<clickhouse>
    <!-- The embedded engine's pools of 2 leave merges behind a stream of inserts. -->
    <background_pool_size>16</background_pool_size>
    <background_schedule_pool_size>16</background_schedule_pool_size>
    <database_atomic_delay_before_drop_table_sec>1</database_atomic_delay_before_drop_table_sec>
    <query_log><table>query_log</table></query_log>
    <query_views_log><table>query_views_log</table></query_views_log>
    <part_log><table>part_log</table></part_log>
</clickhouse>
