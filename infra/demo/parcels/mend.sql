-- Teaches loads_mv about kilograms. Then `viewgate dlq replay --view parcels.loads_mv` gives it the rows that it missed.
ALTER TABLE loads_mv MODIFY QUERY
SELECT at, parcel, splitByChar('>', lane)[1] AS origin, splitByChar('>', lane)[2] AS destination,
       toUInt32(round(toFloat64(splitByChar(' ', weight)[1]) * if(endsWith(weight, 'kg'), 1000, 1))) AS grams
FROM scans;
