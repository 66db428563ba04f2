-- A planner's copy of a project is a worktree too, and has no bead until its plan is stored.
CREATE TABLE worktrees_with_planners (
    prefix TEXT PRIMARY KEY,
    run_worker TEXT NOT NULL,
    run_bead TEXT,
    run_workspace TEXT NOT NULL
) STRICT;
INSERT INTO worktrees_with_planners SELECT * FROM worktrees;
DROP TABLE worktrees;
ALTER TABLE worktrees_with_planners RENAME TO worktrees;
