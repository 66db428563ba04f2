-- All that a run of calls has in common. With it apart, a call is a few numbers, which are quick to write and to sum.
CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    conversation TEXT,
    model TEXT NOT NULL,
    folder TEXT,
    agent TEXT,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    sidechain INTEGER NOT NULL,
    -- Where the calls are known from, best first: 0 the agent's own log, 1 a stream, 2 the rest of a turn's total, 3 an import.
    record INTEGER NOT NULL,
    -- They add tokens to other rows' calls, and are no calls themselves.
    is_top_up INTEGER NOT NULL
) STRICT;

CREATE INDEX contexts_by_conversation ON contexts (conversation);

INSERT INTO contexts
SELECT DISTINCT NULL, conversation, model, folder, 'claude-code', fast, us_only, sidechain, 0, 0 FROM calls;

ALTER TABLE calls RENAME TO wide_calls;

-- One row for each API call. It holds tokens and not money, so that a price change reprices history.
CREATE TABLE calls (
    key TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    context INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    -- As a worker's log named them.
    worker TEXT,
    bead TEXT,
    prompt INTEGER GENERATED ALWAYS AS (input + cache_write_5m + cache_write_1h + cache_read) VIRTUAL
) STRICT;

INSERT INTO calls SELECT key, at, id, input, output, cache_write_5m, cache_write_1h, cache_read, web_searches, NULL, NULL
FROM wide_calls AS old JOIN contexts AS new
    ON (old.conversation, old.model, old.folder, old.fast, old.us_only, old.sidechain)
    IS (new.conversation, new.model, new.folder, new.fast, new.us_only, new.sidechain);

DROP TABLE wide_calls;
CREATE INDEX calls_by_time ON calls (at);

-- What the log's reader remembers of the lines before its position, as JSON. All logs are read again, for their totals.
DELETE FROM logs;
ALTER TABLE logs ADD COLUMN reader TEXT;

-- The calls of each quarter of an hour, summed by all that decides their price and their owner.
-- Every zone's days begin on a quarter. It is made from `calls` and `links`, and holds nothing of its own.
CREATE TABLE usage (
    quarter INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    model TEXT NOT NULL,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    -- The highest of `price_steps` that these calls' prompts are above, plus one.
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
    web_searches INTEGER NOT NULL
) STRICT;

CREATE INDEX usage_by_quarter ON usage (quarter);
CREATE INDEX usage_by_conversation ON usage (conversation, record);
CREATE INDEX usage_by_bead ON usage (bead) WHERE bead IS NOT NULL;

-- The quarters that must be summed again before `usage` is read.
CREATE TABLE stale_quarters (quarter INTEGER PRIMARY KEY) STRICT;
INSERT INTO stale_quarters SELECT DISTINCT at / 900000 FROM calls;

-- The prompt sizes at which a price changed, when `usage` was made.
CREATE TABLE price_steps (steps TEXT NOT NULL) STRICT;

-- A call keeps the time of its first record, which need not be in the quarter of the record that changes it.
CREATE TRIGGER a_changed_call_changes_its_quarter AFTER UPDATE ON calls BEGIN
    INSERT INTO stale_quarters SELECT OLD.at / 900000 WHERE OLD.at / 900000 NOT IN stale_quarters;
END;

CREATE TRIGGER a_new_link_changes_owners AFTER INSERT ON links BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = NEW.conversation AND (quarter >= NEW.started_at / 900000 OR worker IS NULL)
        AND quarter NOT IN stale_quarters;
END;

CREATE TRIGGER a_changed_link_changes_owners AFTER UPDATE ON links
WHEN (OLD.bead, OLD.worker, OLD.workspace_folder, OLD.ended_at) IS NOT (NEW.bead, NEW.worker, NEW.workspace_folder, NEW.ended_at) BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = NEW.conversation AND quarter >= NEW.started_at / 900000 AND quarter NOT IN stale_quarters;
END;

CREATE TRIGGER a_removed_link_changes_owners AFTER DELETE ON links BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = OLD.conversation AND quarter NOT IN stale_quarters;
END;

-- How long the server has seen the worker work, and wait for a person, during the link.
ALTER TABLE links ADD COLUMN working_milliseconds INTEGER NOT NULL DEFAULT 0;
ALTER TABLE links ADD COLUMN waiting_milliseconds INTEGER NOT NULL DEFAULT 0;

-- Claude Code's own latest total for each conversation and model.
CREATE TABLE closings (
    conversation TEXT NOT NULL,
    model TEXT NOT NULL,
    began_at INTEGER NOT NULL,
    at INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    PRIMARY KEY (conversation, model)
) STRICT;

-- The providers' latest figures for their windows.
CREATE TABLE rate_limits (
    agent TEXT NOT NULL,
    minutes INTEGER NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    as_of INTEGER NOT NULL,
    PRIMARY KEY (agent, minutes)
) STRICT;

-- Each time that a task was seen closed. Trackers forget that when it is reopened.
CREATE TABLE closures (
    workspace_folder TEXT NOT NULL,
    task TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (workspace_folder, task, at)
) STRICT;
