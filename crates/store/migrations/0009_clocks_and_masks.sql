-- When a link ends by the time since the machine started, which setting the clock does not move. It holds for that boot.
ALTER TABLE shares ADD COLUMN boot TEXT;
ALTER TABLE shares ADD COLUMN expires_at_uptime INTEGER;

-- The entries that were stored before secrets were masked. The server works through them.
CREATE TABLE unmasked_activity (position INTEGER PRIMARY KEY) STRICT;
INSERT INTO unmasked_activity SELECT position FROM activity;
