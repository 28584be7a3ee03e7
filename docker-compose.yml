# Kafka, ClickHouse with Keeper, and a schema registry, for development. Nothing has a password, so all is on loopback.
name: viewgate

services:
  kafka:
    image: apache/kafka:4.3.1
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    environment:
      KAFKA_NODE_ID: 0
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 0@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: CLIENT://:9092,INTERNAL://:19092,CONTROLLER://:9093
      # The host uses CLIENT, and other containers INTERNAL.
      KAFKA_ADVERTISED_LISTENERS: CLIENT://127.0.0.1:${KAFKA_PORT:-9092},INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS: 1000
      KAFKA_LOG_CLEANER_BACKOFF_MS: 1000
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 5s
      retries: 24

  keeper:
    image: clickhouse/clickhouse-keeper:${CLICKHOUSE_VERSION:-26.12}
    volumes: ["./infra/stack/docker/keeper.xml:/etc/clickhouse-keeper/keeper_config.d/viewgate.xml:ro"]
    healthcheck:
      test: clickhouse-keeper keeper-client --host 127.0.0.1 --port 9181 --query ruok
      interval: 2s
      retries: 60

  clickhouse:
    image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.12}
    ports: ["127.0.0.1:${CLICKHOUSE_PORT:-8123}:8123"]
    environment:
      # Without this, a default user with no password is refused from outside the container.
      CLICKHOUSE_SKIP_USER_SETUP: 1
    volumes: ["./infra/stack/docker/clickhouse.xml:/etc/clickhouse-server/config.d/viewgate.xml:ro"]
    ulimits:
      nofile: 262144
    depends_on:
      keeper: { condition: service_healthy }
    healthcheck:
      test: clickhouse-client --query "SELECT count() FROM system.zookeeper WHERE path = '/'"
      interval: 2s
      retries: 60

  # The Confluent API is under /apis/ccompat/v6.
  registry:
    image: apicurio/apicurio-registry-mem:2.3.1.Final
    ports: ["127.0.0.1:${REGISTRY_PORT:-8081}:8080"]
    healthcheck:
      test: curl --fail --silent http://127.0.0.1:8080/health/ready
      interval: 2s
      retries: 60
