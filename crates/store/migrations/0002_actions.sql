-- A row is a plan until it is confirmed, and from then on an entry in the audit log.
CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    actor TEXT NOT NULL,
    via TEXT NOT NULL,
    title TEXT NOT NULL,
    -- JSON lists of sentences or commands.
    steps TEXT NOT NULL,
    result TEXT NOT NULL DEFAULT '[]',
    -- What to do, in a form that only the build that planned it need read. It is cleared when the action ends.
    work TEXT,
    expires_at INTEGER NOT NULL,
    confirmed_at INTEGER,
    outcome TEXT
) STRICT;

CREATE INDEX actions_by_confirmation ON actions (confirmed_at);

-- What an action did to each task. Trackers export no history, so this is a bead's.
CREATE TABLE task_changes (
    action TEXT NOT NULL REFERENCES actions (id),
    workspace_folder TEXT NOT NULL,
    task TEXT NOT NULL,
    at INTEGER NOT NULL,
    summary TEXT NOT NULL
) STRICT;

CREATE INDEX task_changes_by_task ON task_changes (workspace_folder, task, at);

-- The tracker that a person chose in the browser. config.yaml overrides it.
CREATE TABLE tracker_choices (
    workspace_folder TEXT PRIMARY KEY,
    tracker TEXT NOT NULL
) STRICT;
