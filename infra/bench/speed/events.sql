-- One JSON message a row, about 180 bytes. Output it as JSONEachRow; `poison_every` 0 gives clean data.
SELECT
    concat(replaceOne(toString(fromUnixTimestamp64Milli(1798761600000 + intDiv(number, 20), 'UTC')), ' ', 'T'), 'Z') AS ts,
    toUInt32(cityHash64(number, 1) % 500) AS tenant,
    toUInt32(cityHash64(number, 2) % 2000000) AS user_id,
    concat('/api/v', toString(1 + cityHash64(number, 3) % 2), '/resource-', toString(cityHash64(number, 4) % 40)) AS route,
    ['US', 'DE', 'BR', 'IN', 'JP', 'ES', 'FR', 'GB'][1 + cityHash64(number, 5) % 8] AS country,
    multiIf(cityHash64(number, 6) % 100 = 0, 500, cityHash64(number, 6) % 20 = 1, 404, 200) AS status,
    if({poison_every:UInt64} > 0 AND (number + 1) % greatest({poison_every:UInt64}, 1) = 0, 0,
       toUInt32(1 + cityHash64(number, 7) % 900)) AS duration_ms,
    toUInt32(cityHash64(number, 8) % 200000) AS bytes,
    lower(hex(cityHash64(number, 9))) AS trace_id
FROM numbers({first:UInt64}, {rows:UInt64})
SETTINGS output_format_json_escape_forward_slashes = 0
