<clickhouse>
    <listen_host>0.0.0.0</listen_host>
</clickhouse>
