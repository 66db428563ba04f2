-- The index is made from the logs, so it has no migrations: another form gets another file name.
CREATE TABLE IF NOT EXISTS logs (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    subagent TEXT NOT NULL,
    file TEXT NOT NULL,
    -- How the log stood when it was read to its end, or null if that has yet to happen.
    version TEXT,
    offset INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    -- A person has had the index forget its earlier part.
    was_forgotten INTEGER NOT NULL DEFAULT 0,
    UNIQUE (conversation, subagent, file)
) STRICT;

-- Where in its log each piece starts.
CREATE TABLE IF NOT EXISTS pieces (
    id INTEGER PRIMARY KEY,
    log INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL
) STRICT;

CREATE INDEX IF NOT EXISTS pieces_by_log ON pieces (log);

-- The words of each piece. Neither their text nor their order is kept. They come split and in lower case, and
-- `ascii` splits no further.
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
    text, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

CREATE TABLE IF NOT EXISTS edited_files (
    log INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (log, path)
) STRICT, WITHOUT ROWID;

-- Larger segments, and merging more of them at once, write each word fewer times.
INSERT INTO words (words, rank)
SELECT column1, column2 FROM (VALUES ('hashsize', 4000000), ('pgsz', 32000), ('automerge', 16), ('crisismerge', 64))
WHERE column1 NOT IN (SELECT k FROM words_config);
