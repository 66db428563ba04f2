-- The activity feed. It is trimmed by age and by length.
CREATE TABLE activity (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    -- 0 debug, 1 info, 2 warning, 3 error.
    level INTEGER NOT NULL,
    worker TEXT,
    worker_id TEXT,
    bead TEXT,
    workspace TEXT,
    tool TEXT,
    text TEXT NOT NULL,
    detail TEXT,
    ended_at INTEGER
) STRICT;

CREATE INDEX activity_by_time ON activity (at);
CREATE INDEX activity_by_worker ON activity (worker, at);
CREATE INDEX activity_by_worker_id ON activity (worker_id, at);

-- For how long each worker was in a conversation and on a bead. Where two overlap, the one that began later counts.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    -- The tmux socket, or '' for the default server. A FORGE that watches another leaves these rows alone.
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    -- '' if it is not known.
    conversation TEXT NOT NULL,
    bead TEXT,
    workspace_folder TEXT,
    source TEXT,
    certainty TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    -- When FORGE last saw it hold.
    seen_at INTEGER NOT NULL,
    UNIQUE (worker_id, conversation, started_at)
) STRICT;

CREATE INDEX links_by_conversation ON links (conversation, started_at);
CREATE INDEX open_links ON links (place) WHERE ended_at IS NULL;

-- The tasks that workers have taken. One whose worker has gone is an abandoned claim.
CREATE TABLE holdings (
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    bead TEXT NOT NULL,
    workspace_folder TEXT NOT NULL,
    source TEXT NOT NULL,
    -- In nanoseconds, since it is compared with the time in a log.
    since INTEGER,
    assignee TEXT,
    has_lapsed INTEGER NOT NULL
) STRICT;

-- Workers that went in the middle of a turn. One that FORGE stops is put here first, as dismissed.
CREATE TABLE lost_workers (
    worker_id TEXT PRIMARY KEY,
    worker TEXT NOT NULL,
    at INTEGER NOT NULL,
    is_dismissed INTEGER NOT NULL
) STRICT;

-- What people have told FORGE about a worker.
CREATE TABLE worker_notes (
    worker_id TEXT PRIMARY KEY,
    paused_at INTEGER,
    pause_interrupted_it INTEGER NOT NULL DEFAULT 0,
    -- A correction to no bead has a time and no bead.
    corrected_at INTEGER,
    corrected_since INTEGER,
    bead TEXT,
    workspace TEXT,
    instead_of TEXT,
    conversation TEXT
) STRICT;

CREATE TABLE snoozes (
    cause TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;

-- A row goes when its cause does, so that the cause can alert again if it returns.
CREATE TABLE alerts (
    cause TEXT NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (cause, channel)
) STRICT;
