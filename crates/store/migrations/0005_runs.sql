-- The runs' worktrees, each with a slash at its end. Whatever is spent in one is that run's, whichever program spends it.
CREATE TABLE worktrees (
    prefix TEXT PRIMARY KEY,
    run_worker TEXT NOT NULL,
    run_bead TEXT NOT NULL,
    run_workspace TEXT NOT NULL
) STRICT;
