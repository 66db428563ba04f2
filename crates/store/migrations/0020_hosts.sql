-- Which quarters' sums have changed, for a hub that keeps a copy of this ledger. No two have the same revision.
CREATE TABLE quarter_revisions (revision INTEGER PRIMARY KEY AUTOINCREMENT, quarter INTEGER NOT NULL UNIQUE) STRICT;
INSERT INTO quarter_revisions (quarter) SELECT DISTINCT quarter FROM usage;

-- It tells this database from one that takes its place.
CREATE TABLE ledger_id (id TEXT NOT NULL) STRICT;
INSERT INTO ledger_id VALUES (lower(hex(randomblob(8))));

-- The copies of other machines' `usage`. They stay when a host has gone.
CREATE TABLE host_usage (
    host TEXT NOT NULL,
    ledger TEXT NOT NULL,
    quarter INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    model TEXT NOT NULL,
    speed INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    band INTEGER NOT NULL,
    agent TEXT,
    record INTEGER NOT NULL,
    conversation TEXT,
    folder TEXT,
    sidechain INTEGER NOT NULL,
    worker TEXT,
    bead TEXT,
    workspace_folder TEXT,
    calls INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    home TEXT
) STRICT;

CREATE INDEX host_usage_by_quarter ON host_usage (quarter, host);
CREATE INDEX host_usage_by_conversation ON host_usage (conversation, quarter, host);
CREATE INDEX host_usage_by_record ON host_usage (conversation, record);

-- How far each host's ledger and feed have been copied.
CREATE TABLE host_cursors (
    host TEXT PRIMARY KEY,
    ledger TEXT NOT NULL DEFAULT '',
    revision INTEGER NOT NULL DEFAULT 0,
    feed_position INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Null for this machine's own entries.
ALTER TABLE activity ADD COLUMN host TEXT;
