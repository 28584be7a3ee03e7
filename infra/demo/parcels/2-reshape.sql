-- A reshaping at ingest: text is taken apart once, and not in every query.
CREATE TABLE loads (
    at DateTime64(3, 'UTC'),
    parcel UInt64,
    origin LowCardinality(String),
    destination LowCardinality(String),
    grams UInt32
) ENGINE = MergeTree ORDER BY (origin, destination, at);

-- This view has a bug: it throws on a weight in kilograms, such as "1.5 kg". mend.sql puts that right.
CREATE MATERIALIZED VIEW loads_mv TO loads AS
SELECT at, parcel, splitByChar('>', lane)[1] AS origin, splitByChar('>', lane)[2] AS destination,
       toUInt32(replaceOne(weight, ' g', '')) AS grams
FROM scans;
