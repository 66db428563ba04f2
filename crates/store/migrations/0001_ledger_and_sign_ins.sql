-- Times are milliseconds since 1970, UTC.

-- One row for each API call. It holds tokens and not money, so that a price change reprices history.
CREATE TABLE calls (
    key TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    conversation TEXT,
    folder TEXT,
    sidechain INTEGER NOT NULL,
    prompt INTEGER GENERATED ALWAYS AS (input + cache_write_5m + cache_write_1h + cache_read) VIRTUAL
) STRICT;

CREATE INDEX calls_by_time ON calls (at);

-- How far each log has been read. A row changes in the same transaction as the calls that were found.
CREATE TABLE logs (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    modified_nanos INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bad_lines INTEGER NOT NULL,
    first_bad_line INTEGER,
    first_problem TEXT
) STRICT;

-- Browsers that have signed in. Only hashes are kept, so this file lets nobody in.
CREATE TABLE sign_ins (
    id_hash BLOB PRIMARY KEY,
    -- The token that was shown. Replacing that token ends the sign-in.
    token_hash BLOB NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
