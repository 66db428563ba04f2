-- The workers that the server last saw in the middle of a turn. The next server looks for them when it starts.
CREATE TABLE workers_in_a_turn (
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL
) STRICT;

-- It went while no server was running.
ALTER TABLE lost_workers ADD COLUMN was_unwatched INTEGER NOT NULL DEFAULT 0;
