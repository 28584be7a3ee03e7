-- A roll-up. The view stores partial aggregates with -State, and a query finishes them with -Merge:
--   SELECT depot, countMerge(scans), uniqMerge(parcels) FROM depot_hours GROUP BY depot
CREATE TABLE depot_hours (
    hour DateTime('UTC'),
    depot LowCardinality(String),
    scans AggregateFunction(count),
    parcels AggregateFunction(uniq, UInt64)
) ENGINE = AggregatingMergeTree ORDER BY (depot, hour);

CREATE MATERIALIZED VIEW depot_hours_mv TO depot_hours AS
SELECT toStartOfHour(at) AS hour, depot, countState() AS scans, uniqState(parcel) AS parcels
FROM scans GROUP BY hour, depot;
