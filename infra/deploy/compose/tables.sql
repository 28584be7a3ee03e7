CREATE DATABASE IF NOT EXISTS analytics;

CREATE TABLE IF NOT EXISTS analytics.api_requests (
    at DateTime DEFAULT now(),
    route LowCardinality(String),
    status UInt16,
    took String DEFAULT '0'
) ENGINE = MergeTree ORDER BY (route, at);

CREATE TABLE IF NOT EXISTS analytics.route_totals (
    route LowCardinality(String),
    requests UInt64,
    took_ms UInt64
) ENGINE = SummingMergeTree ORDER BY route;

-- An event with "took": "slow" makes this view throw.
CREATE MATERIALIZED VIEW IF NOT EXISTS analytics.route_totals_mv TO analytics.route_totals AS
SELECT route, count() AS requests, sum(toUInt64(took)) AS took_ms FROM analytics.api_requests GROUP BY route;
