-- The name of the subagent's own log, if the calls are in one.
ALTER TABLE contexts ADD COLUMN subagent TEXT;

-- Where each conversation and each of its subagents is written down. In these tables a conversation's own `subagent` is ''.
CREATE TABLE conversation_logs (
    conversation TEXT NOT NULL,
    subagent TEXT NOT NULL,
    file TEXT NOT NULL,
    agent TEXT NOT NULL,
    folder TEXT,
    started_at INTEGER NOT NULL,
    -- In a database, which holds many, the time of its own last change.
    revision INTEGER NOT NULL,
    PRIMARY KEY (conversation, subagent, file)
) STRICT;

-- What the logs say of beads, and what people have said of that, as JSON. Rows are only ever added.
CREATE TABLE clues (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    subagent TEXT NOT NULL,
    at INTEGER NOT NULL,
    clue TEXT NOT NULL,
    UNIQUE (conversation, subagent, at, clue)
) STRICT;

-- The tasks that clues have named, as they last stood. They stand in where a workspace is not being read.
CREATE TABLE named_tasks (
    id TEXT NOT NULL,
    workspace_folder TEXT NOT NULL,
    closed_at INTEGER,
    released_at INTEGER,
    PRIMARY KEY (id, workspace_folder)
) STRICT;

-- For how long each conversation was on each bead. It is made from the two tables above.
CREATE TABLE stretches (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    subagent TEXT NOT NULL,
    bead TEXT,
    workspace_folder TEXT,
    source TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    is_unreleased INTEGER NOT NULL,
    -- Of two that hold a call, the lower counts. Below 2 it also overrules a worker's log and its link.
    weight INTEGER GENERATED ALWAYS AS (CASE
        WHEN subagent = '' THEN iif(source = 'correction', 1, 2)
        ELSE iif(source IN ('prompt', 'branch'), 3, 0) END) VIRTUAL
) STRICT;

CREATE INDEX stretches_by_conversation ON stretches (conversation, started_at);

CREATE TRIGGER a_new_stretch_changes_owners AFTER INSERT ON stretches BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = NEW.conversation AND quarter >= NEW.started_at / 900000
        AND quarter <= coalesce(NEW.ended_at / 900000, quarter) AND quarter NOT IN stale_quarters;
END;

CREATE TRIGGER a_removed_stretch_changes_owners AFTER DELETE ON stretches BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = OLD.conversation AND quarter >= OLD.started_at / 900000
        AND quarter <= coalesce(OLD.ended_at / 900000, quarter) AND quarter NOT IN stale_quarters;
END;

-- All logs are read again, for their clues.
DELETE FROM logs;
