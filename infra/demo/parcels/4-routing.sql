-- Routing by how long a row must be kept: proof of delivery for seven years, and the rest for a month.
CREATE TABLE deliveries (at DateTime('UTC'), parcel UInt64, depot LowCardinality(String))
ENGINE = MergeTree PARTITION BY toYear(at) ORDER BY parcel TTL at + INTERVAL 7 YEAR;

CREATE TABLE movements (at DateTime('UTC'), parcel UInt64, status LowCardinality(String), depot LowCardinality(String))
ENGINE = MergeTree PARTITION BY toDate(at) ORDER BY parcel TTL at + INTERVAL 30 DAY;

CREATE MATERIALIZED VIEW deliveries_mv TO deliveries AS
SELECT toDateTime(at) AS at, parcel, depot FROM scans WHERE status = 'delivered';

CREATE MATERIALIZED VIEW movements_mv TO movements AS
SELECT toDateTime(at) AS at, parcel, status, depot FROM scans WHERE status != 'delivered';
