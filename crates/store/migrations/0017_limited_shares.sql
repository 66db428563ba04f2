-- The workspaces that a link is limited to, as a JSON list. NULL is all of them.
ALTER TABLE shares ADD COLUMN workspaces TEXT;
