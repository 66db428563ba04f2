-- A line with no id or time had its place in its key: `log:WHOSE:OFFSET:CONTENT`. It now has its number among
-- identical lines: `log:WHOSE:CONTENT#NUMBER`. CONTENT is a checksum and, for a total, a model.
CREATE TEMPORARY TABLE placed AS
-- WHOSE and a model can have colons of their own, so the key is tried at each.
WITH RECURSIVE cuts (key, at, head, part, rest) AS (
    SELECT key, at, '', 'log', substr(key, 5) FROM calls WHERE key GLOB 'log:*'
    UNION ALL
    SELECT key, at, head || part || ':', substr(rest, 1, instr(rest, ':') - 1), substr(rest, instr(rest, ':') + 1)
    FROM cuts WHERE instr(rest, ':')
)
SELECT key, at, head || rest AS stem, part AS place, max(length(head)) FROM cuts
WHERE part GLOB '[0-9]*' AND part NOT GLOB '*[^0-9]*'
    AND rest || ':' GLOB '[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]:*'
GROUP BY key;

-- A line with a time has that in the place of an offset, in nanoseconds, and keeps its key.
DELETE FROM placed WHERE length(place) > 15 OR CAST(place AS INTEGER) / 1000000 = at;

UPDATE calls SET key = stem || '#' || number
FROM (SELECT key, stem, row_number() OVER (PARTITION BY stem ORDER BY CAST(place AS INTEGER)) AS number FROM placed) AS numbered
WHERE calls.key = numbered.key;
DROP TABLE placed;

-- All logs are read again, for these numbers, for local providers and for the tier that Codex sent.
DELETE FROM logs;
