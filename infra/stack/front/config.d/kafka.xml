<clickhouse>
    <!-- For the benchmark's peer: by default, librdkafka stops fetching for a second whenever its queue is full. -->
    <kafka>
        <consumer>
            <fetch_queue_backoff_ms>10</fetch_queue_backoff_ms>
        </consumer>
    </kafka>
</clickhouse>
