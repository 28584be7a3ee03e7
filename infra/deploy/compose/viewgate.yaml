kafka:
  brokers: [kafka:19092]
clickhouse:
  url: http://clickhouse:8123
schema_registry:
  url: http://registry:8080/apis/ccompat/v6
http:
  host: 0.0.0.0
  tokens: ${VIEWGATE_TOKEN}
  open_metrics: true
streams:
  requests:
    topic: api-requests
    table: analytics.api_requests
    ingest:
      tokens: ${VIEWGATE_TOKEN}
