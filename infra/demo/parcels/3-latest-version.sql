-- The latest version of each parcel. Merges keep the highest step, and FINAL does so for parts not yet merged:
--   SELECT status, count() FROM latest_scans FINAL GROUP BY status
CREATE TABLE latest_scans (
    parcel UInt64,
    step UInt8,
    status LowCardinality(String),
    at DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(step) ORDER BY parcel;

CREATE MATERIALIZED VIEW latest_scans_mv TO latest_scans AS
SELECT parcel, step, status, at FROM scans;
