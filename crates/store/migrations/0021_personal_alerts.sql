-- The kinds and quiet hours that each person has chosen, as JSON.
CREATE TABLE alert_choices (
    person TEXT PRIMARY KEY,
    choices TEXT NOT NULL
) STRICT;

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    reach TEXT NOT NULL,
    problem TEXT,
    -- For the owner's, the token at the time. Replacing that token ends it, as it does a sign-in.
    token_hash BLOB
) STRICT;

-- The id by which the alert is withdrawn, where its service can do that. Several causes can share one.
ALTER TABLE alerts ADD COLUMN message TEXT;

-- The buttons of alerts. Using one deletes all of that prompt's.
CREATE TABLE answer_buttons (
    token_hash BLOB PRIMARY KEY,
    cause TEXT NOT NULL,
    worker TEXT NOT NULL,
    -- The rest, as JSON.
    button TEXT NOT NULL
) STRICT;

-- The messages that are yet to be withdrawn.
CREATE TABLE withdrawals (
    channel TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (channel, message)
) STRICT;
