# viewgate with all that it talks to, for trying it out: see docs/deploy.md. The tests start only the first four services.
# The servers have no passwords, so every port is on loopback.
name: viewgate

x-viewgate: &viewgate
  build: .
  environment:
    # It has no default: one that everybody knew would open the console to any page in the browser.
    VIEWGATE_TOKEN:
  volumes: ["./infra/deploy/compose/viewgate.yaml:/etc/viewgate/viewgate.yaml:ro"]
  read_only: true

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

  tables:
    image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.12}
    entrypoint: [clickhouse-client, --host, clickhouse, --queries-file, /tables.sql]
    volumes: ["./infra/deploy/compose/tables.sql:/tables.sql:ro"]
    depends_on:
      clickhouse: { condition: service_healthy }

  prepare:
    <<: *viewgate
    command: [prepare, --yes]
    depends_on:
      kafka: { condition: service_healthy }
      tables: { condition: service_completed_successfully }

  viewgate:
    <<: *viewgate
    ports: ["127.0.0.1:${VIEWGATE_PORT:-8080}:8080"]
    stop_grace_period: 1m
    depends_on:
      prepare: { condition: service_completed_successfully }
      registry: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./infra/deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./infra/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/viewgate.json
    volumes:
      - ./infra/deploy/compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/viewgate.yml:ro
      - ./infra/deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/viewgate.yml:ro
      - ./infra/monitoring/dashboard.json:/etc/grafana/dashboards/viewgate.json:ro
    depends_on: [prometheus]
