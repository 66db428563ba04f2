CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    title TEXT NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

CREATE INDEX chats_by_person ON chats (person, updated_at);

-- Rows are only ever added.
CREATE TABLE chat_records (
    position INTEGER PRIMARY KEY,
    chat TEXT NOT NULL REFERENCES chats (id),
    at INTEGER NOT NULL,
    -- It counts towards its person's limit for a minute.
    is_a_message INTEGER NOT NULL,
    -- JSON.
    record TEXT NOT NULL
) STRICT;

CREATE INDEX chat_records_by_chat ON chat_records (chat, at);

-- The plans that a model has made. One with no chat came over MCP, and waits in the inbox.
CREATE TABLE proposals (
    plan TEXT PRIMARY KEY,
    chat TEXT REFERENCES chats (id),
    expires_at INTEGER NOT NULL,
    -- Both are JSON.
    proposal TEXT NOT NULL,
    state TEXT NOT NULL
) STRICT;

CREATE INDEX proposals_by_expiry ON proposals (expires_at);
