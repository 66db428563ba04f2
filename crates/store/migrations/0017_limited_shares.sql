-- The workspaces that a link is limited to, as a JSON list of their names and folders. NULL is all of them.
ALTER TABLE shares ADD COLUMN workspaces TEXT;

-- The linked git worktrees that FORGE has seen, so that what was spent in one stays with its project.
CREATE TABLE linked_worktrees (
    folder TEXT NOT NULL,
    -- The main checkout of its repository.
    checkout TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- When FORGE noticed that git no longer knew of it.
    gone_at INTEGER,
    PRIMARY KEY (folder, checkout)
) STRICT;

-- Up to when each reader has had a report: a service for alerts, or the command line.
CREATE TABLE reports (
    reader TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;

-- Who made the plan, as `Who::person` has it. A limited link confirms, cancels and sees only its own.
ALTER TABLE actions ADD COLUMN person TEXT;
