# Parcel scans, from one topic into one table. The views in the SQL files beside this one do the rest.
kafka:
  brokers: ${KAFKA_BROKERS}
clickhouse:
  url: ${CLICKHOUSE_URL}
http:
  port: 0 # any free port
streams:
  scans:
    topic: parcel-scans
    table: parcels.scans
    # The default. A row that makes a view throw still reaches the table and the other views.
    on_view_error: dead_letter
