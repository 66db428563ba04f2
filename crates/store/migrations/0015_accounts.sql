-- The agent's folder that a call's log is in, which tells its account.
ALTER TABLE contexts ADD COLUMN home TEXT;
ALTER TABLE usage ADD COLUMN home TEXT;

-- Each account has its own windows. `home` is '' for a figure that came from no account's folder.
ALTER TABLE rate_limits RENAME TO old_rate_limits;

CREATE TABLE rate_limits (
    agent TEXT NOT NULL,
    minutes INTEGER NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    as_of INTEGER NOT NULL,
    home TEXT NOT NULL,
    PRIMARY KEY (agent, minutes, home)
) STRICT;

INSERT INTO rate_limits SELECT *, '' FROM old_rate_limits;
DROP TABLE old_rate_limits;

-- All logs are read again, for their homes.
DELETE FROM logs;
