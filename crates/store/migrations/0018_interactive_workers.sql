-- What a person has called it.
ALTER TABLE worker_notes ADD COLUMN name TEXT;

-- The tasks that workers are to be given once they have none, in the order of their rows.
CREATE TABLE next_up (
    worker_id TEXT NOT NULL,
    workspace TEXT NOT NULL,
    bead TEXT NOT NULL,
    asked_by TEXT NOT NULL,
    UNIQUE (workspace, bead)
) STRICT;

-- The agents in each tmux server, and those that were lost with an earlier one, as JSON.
CREATE TABLE roster (
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (place, worker_id)
) STRICT;

-- The commits that a branch has for a task, as JSON. A row outlasts its branch.
CREATE TABLE task_branches (
    workspace_folder TEXT NOT NULL,
    bead TEXT NOT NULL,
    branch TEXT NOT NULL,
    record TEXT NOT NULL,
    -- How far it went when a person accepted that it is not merged.
    dismissed_extent TEXT,
    PRIMARY KEY (workspace_folder, bead, branch)
) STRICT;
