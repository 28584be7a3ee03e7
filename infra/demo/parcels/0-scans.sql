-- One row each time a parcel is scanned. A message looks like this:
-- {"at":"2027-01-05T09:30:00.250Z","parcel":17,"step":2,"status":"sorted","depot":"Lyon","lane":"FR>DE","weight":"1250 g"}
CREATE TABLE scans (
    at DateTime64(3, 'UTC'),
    parcel UInt64,
    step UInt8,
    status LowCardinality(String),
    depot LowCardinality(String),
    lane LowCardinality(String),
    weight String
) ENGINE = MergeTree PARTITION BY toYYYYMM(at) ORDER BY (depot, at);
