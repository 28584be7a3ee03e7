# Two replicas of ClickHouse and their Keeper, for the tests of Replicated tables.
x-replica: &replica
  image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.12}
  volumes: ["./replica.xml:/etc/clickhouse-server/config.d/viewgate.xml:ro"]
  depends_on:
    keeper: { condition: service_healthy }
  healthcheck:
    test: clickhouse-client --query "SELECT count() FROM system.zookeeper WHERE path = '/'"
    interval: 1s
    retries: 120

services:
  keeper:
    image: clickhouse/clickhouse-keeper:${CLICKHOUSE_VERSION:-26.12}
    volumes: ["./keeper.xml:/etc/clickhouse-keeper/keeper_config.d/viewgate.xml:ro"]
    healthcheck:
      test: clickhouse-keeper keeper-client --host 127.0.0.1 --port 9181 --query ruok
      interval: 1s
      retries: 120

  first:
    <<: *replica
    hostname: first
    ports: ["127.0.0.1:${FIRST_PORT:-8124}:8123"]
    environment: { CLICKHOUSE_SKIP_USER_SETUP: 1, REPLICA: first }

  second:
    <<: *replica
    hostname: second
    ports: ["127.0.0.1:${SECOND_PORT:-8125}:8123"]
    environment: { CLICKHOUSE_SKIP_USER_SETUP: 1, REPLICA: second }
