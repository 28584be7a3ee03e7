<clickhouse>
    <!-- The embedded engine's pools of 2 leave merges behind a stream of inserts. -->
    <background_pool_size>16</background_pool_size>
    <background_schedule_pool_size>16</background_schedule_pool_size>
    <database_atomic_delay_before_drop_table_sec>1</database_atomic_delay_before_drop_table_sec>
    <query_log><table>query_log</table></query_log>
    <query_views_log><table>query_views_log</table></query_views_log>
    <part_log><table>part_log</table></part_log>
    <text_log><table>text_log</table><level>information</level></text_log>
    <!-- Nothing listens there. With its sends stopped, a Distributed table still shows where it would put each row. -->
    <remote_servers>
        <two_shards>
            <shard><weight>2</weight><replica><host>127.0.0.1</host><port>1</port></replica></shard>
            <shard><replica><host>127.0.0.2</host><port>1</port></replica></shard>
        </two_shards>
    </remote_servers>
</clickhouse>
