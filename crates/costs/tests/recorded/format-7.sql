BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(1,'ledger and sign ins','2027-01-01 00:13:15',1,X'2B963DD7DC39CB8E7CE87080A34A5A6822F24AFBA03455EF9C81B8BC6DDB36337C9F25E549D5D434512D59CA37B63F8B',3008935);
INSERT INTO "_sqlx_migrations" VALUES(2,'actions','2027-01-01 00:13:15',1,X'374B1B1FF49D10B2C8A7222B0151AEBEAE3F64A9EF545906F5503DD107B1BF20CB0F15ED9C12D28C932AB4DEB2BC6F67',1603483);
INSERT INTO "_sqlx_migrations" VALUES(3,'workers','2027-01-01 00:13:15',1,X'6476A9738158E6E7EC677BB032642ECFAC26E8EC7EE120B9860457B3BCD34436BD8345277AEE04AA7B2A3A94C83A5EFF',7924220);
INSERT INTO "_sqlx_migrations" VALUES(4,'costs','2027-01-01 00:13:16',1,X'A2CEEF12E85A2EF205BF53F3CA0F60771CC901A5C46FB793A5CC07F5205B09933A58216E89CC926EBEE4859FCC0BA612',12228810);
INSERT INTO "_sqlx_migrations" VALUES(5,'runs','2027-01-01 00:13:16',1,X'61DEB60E1C2ED98958D97AF741B65BE2FF26A48F8925A5D377B06F96BCCB33D308F718FE5CEE159B0DED5F4A3B789126',768079);
INSERT INTO "_sqlx_migrations" VALUES(6,'chat','2027-01-01 00:13:16',1,X'4B1BFA91B5CDE305F0E71D4567432371937DAA0EACCCA1D267B0F64A4A65C72A279B5DE3A06C25556AD052FB18965416',9207121);
INSERT INTO "_sqlx_migrations" VALUES(7,'shares','2027-01-01 00:13:16',1,X'9BCB2B37F104A69A6D35A831E00D284144DE6F16A8ABFC4405DC356D7EDF79F6036B5E6BFD143F0EC7048EFDEF862F21',4583153);
CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    actor TEXT NOT NULL,
    via TEXT NOT NULL,
    title TEXT NOT NULL,
    steps TEXT NOT NULL,
    result TEXT NOT NULL DEFAULT '[]',
    work TEXT,
    expires_at INTEGER NOT NULL,
    confirmed_at INTEGER,
    outcome TEXT
) STRICT;
CREATE TABLE activity (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    level INTEGER NOT NULL,
    worker TEXT,
    worker_id TEXT,
    bead TEXT,
    workspace TEXT,
    tool TEXT,
    text TEXT NOT NULL,
    detail TEXT,
    ended_at INTEGER
) STRICT;
INSERT INTO "activity" VALUES(1,'tool:api:toolu_d9c651a0-1e82-4e19-932a-75d1265e4838',1798760498326,'tool',1,'api',NULL,NULL,NULL,'Bash','ls',NULL,1798760498504);
INSERT INTO "activity" VALUES(2,'tool:api:toolu_a226cc88-b916-4489-9689-291c51ff4f8e',1798760499907,'tool',1,'api',NULL,NULL,NULL,'Agent','d',NULL,1798760506255);
INSERT INTO "activity" VALUES(3,'tool:api:toolu_ea89197c-dbfc-451f-b02c-a5f98b7c1642',1798760500025,'tool',1,'api',NULL,'b2',NULL,'Bash','bd update b2 --claim',NULL,1798760500075);
INSERT INTO "activity" VALUES(4,'tool:api:toolu_c12fd08a-7907-4b79-b61a-e1fe045dc81e',1798760501586,'tool',1,'api',NULL,'b2',NULL,'Bash','ls',NULL,1798760501643);
INSERT INTO "activity" VALUES(5,'tool:api:toolu_4c90fc52-a04e-40bd-85bf-8a170c7e4431',1798760503137,'tool',1,'api',NULL,'b2',NULL,'Bash','bd close b2',NULL,1798760503186);
CREATE TABLE alerts (
    cause TEXT NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (cause, channel)
) STRICT;
CREATE TABLE calls (
    key TEXT PRIMARY KEY,
    at INTEGER NOT NULL,
    context INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    web_searches INTEGER NOT NULL,
    worker TEXT,
    bead TEXT,
    prompt INTEGER GENERATED ALWAYS AS (input + cache_write_5m + cache_write_1h + cache_read) VIRTUAL
) STRICT;
INSERT INTO "calls" VALUES('claude:msg_c64b0370-2c4e-43c7-a996-13c40f8bbdfd:100000:0:0',1798760498326,4,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_c64b0370-2c4e-43c7-a996-13c40f8bbdfd:2000:0:90000',1798760499821,4,2000,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_b1b7c35b-794d-4147-978b-cec9d6f4b740:100000:0:0',1798760499907,4,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_b1b7c35b-794d-4147-978b-cec9d6f4b740:2001:0:90000',1798760501416,4,2001,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_b5d3a10f-9492-480a-a388-a91b5f093d53:100000:0:0',1798760506308,4,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_b5d3a10f-9492-480a-a388-a91b5f093d53:2002:0:90000',1798760507809,4,2002,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_05c149ea-6b21-436b-9a10-64ed38a899d1:100000:0:0',1798760500025,7,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_05c149ea-6b21-436b-9a10-64ed38a899d1:2000:0:90000',1798760501517,7,2000,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_60b0de3c-79a8-4b27-8b70-4b6781a40e9c:100000:0:0',1798760501586,7,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_60b0de3c-79a8-4b27-8b70-4b6781a40e9c:2001:0:90000',1798760503075,7,2001,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_4e975f02-b76d-4fb5-ab9f-d881568feca7:100000:0:0',1798760503137,7,100000,1,0,0,0,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_4e975f02-b76d-4fb5-ab9f-d881568feca7:2002:0:90000',1798760504628,7,2002,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_2147b49e-2127-4400-b23a-a48a7dc04fd8:100000:0:0',1798760504677,7,100000,1,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:msg_2147b49e-2127-4400-b23a-a48a7dc04fd8:2003:0:90000',1798760506178,7,2003,500,0,0,90000,0,NULL,NULL);
INSERT INTO "calls" VALUES('log:b84d0734-71d3-450c-8a4f-071352b75cc3:claude-sonnet-4-6',1798760575000,6,0,3494,0,0,630000,0,'api','shop-a1');
INSERT INTO "calls" VALUES('claude:msg_bdrk_1:1000000:0:0',1798760072187,3,1000000,1,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_1f8bfc89-7291-44bc-8e3b-8c5e96eee875',1798760510244,1,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_db8c939e-d8af-45d3-9a46-74dbb8120150',1798760510407,1,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_6f531578-dbca-4287-8e23-dd92e2ceda86',1798760510851,1,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_2d30e499-6dba-4e3e-8b3d-6a1560fdd4d7',1798760510441,2,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_ea1117e8-8b53-4773-884e-2cd930524da2',1798760510569,2,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('codex:resp_5c30b7e1-65ac-4733-8906-872e6698a9c6',1798760510776,2,25000,20000,0,0,0,0,NULL,NULL);
INSERT INTO "calls" VALUES('claude:m:100000:0:0',1790856000000,10,100000,1,0,0,0,0,'web',NULL);
INSERT INTO "calls" VALUES('claude:m:2000:0:90000',1790856000000,9,2000,500,0,0,90000,0,NULL,NULL);
CREATE TABLE chat_records (
    position INTEGER PRIMARY KEY,
    chat TEXT NOT NULL REFERENCES chats (id),
    at INTEGER NOT NULL,
    is_a_message INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
INSERT INTO "chat_records" VALUES(1,'f6f4ed0af9de724b',1798762396426,1,'{"said":"Who needs me?"}');
INSERT INTO "chat_records" VALUES(2,'f6f4ed0af9de724b',1798762396804,0,'{"reply":{"by":{"provider":"built-in","model":null,"host":null},"blocks":[{"tool":{"id":"call_fa06bc9256991a21545bffe8cb164628","name":"attention","input":"{}"}}],"prefix":0}}');
INSERT INTO "chat_records" VALUES(3,'f6f4ed0af9de724b',1798762396906,0,'{"used":{"id":"call_fa06bc9256991a21545bffe8cb164628","result":{"found":{"summary":"Nobody needs you.","tables":[],"notes":[]}}}}');
INSERT INTO "chat_records" VALUES(4,'f6f4ed0af9de724b',1798762396906,0,'{"reply":{"by":{"provider":"built-in","model":null,"host":null},"blocks":[],"prefix":0}}');
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL,
    title TEXT NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
INSERT INTO "chats" VALUES('f6f4ed0af9de724b','owner','Who needs me?',1798762396906);
CREATE TABLE closings (
    conversation TEXT NOT NULL,
    model TEXT NOT NULL,
    began_at INTEGER NOT NULL,
    at INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    PRIMARY KEY (conversation, model)
) STRICT;
CREATE TABLE closures (
    workspace_folder TEXT NOT NULL,
    task TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (workspace_folder, task, at)
) STRICT;
CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    conversation TEXT,
    model TEXT NOT NULL,
    folder TEXT,
    agent TEXT,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    sidechain INTEGER NOT NULL,
    record INTEGER NOT NULL,
    is_top_up INTEGER NOT NULL
) STRICT;
INSERT INTO "contexts" VALUES(1,'01a2ce7b-3138-7d30-934b-1217f8b7db74','gpt-6.1-sol','/home/dev/shop','codex',0,0,0,0,0);
INSERT INTO "contexts" VALUES(2,'01a2ce7b-3138-7d30-934b-1217f8b7db74','gpt-6.1-sol','/home/dev/shop','codex',0,0,1,0,0);
INSERT INTO "contexts" VALUES(3,'348f2d42-a8dc-4ffa-903d-a763cb35b53a','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,0,0,0);
INSERT INTO "contexts" VALUES(4,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,0,0,0);
INSERT INTO "contexts" VALUES(5,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,0,1,0);
INSERT INTO "contexts" VALUES(6,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,0,2,1);
INSERT INTO "contexts" VALUES(7,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,1,0,0);
INSERT INTO "contexts" VALUES(8,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','claude-sonnet-4-6','/home/dev/shop','claude-code',0,0,1,1,0);
INSERT INTO "contexts" VALUES(9,'gone','claude-sonnet-4-6',NULL,'claude-code',0,0,0,0,0);
INSERT INTO "contexts" VALUES(10,'gone','claude-sonnet-4-6',NULL,'claude-code',0,0,0,1,0);
CREATE TABLE holdings (
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    bead TEXT NOT NULL,
    workspace_folder TEXT NOT NULL,
    source TEXT NOT NULL,
    since INTEGER,
    assignee TEXT,
    has_lapsed INTEGER NOT NULL
) STRICT;
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    place TEXT NOT NULL,
    worker_id TEXT NOT NULL,
    worker TEXT NOT NULL,
    conversation TEXT NOT NULL,
    bead TEXT,
    workspace_folder TEXT,
    source TEXT,
    certainty TEXT,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    seen_at INTEGER NOT NULL, working_milliseconds INTEGER NOT NULL DEFAULT 0, waiting_milliseconds INTEGER NOT NULL DEFAULT 0,
    UNIQUE (worker_id, conversation, started_at)
) STRICT;
INSERT INTO "links" VALUES(1,'log','log-api','api','938bd517-08bd-49b6-af1c-c6744ec9a6e4',NULL,NULL,NULL,NULL,1798760498326,1798760576000,1798760576000,0,0);
CREATE TABLE logs (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    modified_nanos INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    bad_lines INTEGER NOT NULL,
    first_bad_line INTEGER,
    first_problem TEXT
, reader TEXT) STRICT;
INSERT INTO "logs" VALUES('/scratch/claude/projects/shop/s.jsonl',3493,1798760575000000000,3493,9,18258623,0,NULL,NULL,'"Claude"');
INSERT INTO "logs" VALUES('/scratch/claude/projects/shop/s/subagents/agent-a.jsonl',5061,1798760575000000000,5061,12,2162131450,0,NULL,NULL,'"Claude"');
INSERT INTO "logs" VALUES('/scratch/forge/logs/api.log',5730,1798760575000000000,5730,17,1255896275,0,NULL,NULL,'{"WorkerLog":{"worker":"api","sessions":[{"id":"938bd517-08bd-49b6-af1c-c6744ec9a6e4","folder":"/home/dev/shop","model":"claude-sonnet-4-6","totals":{"claude-sonnet-4-6":{"input":14009,"output":3500,"cache_write_5m":0,"cache_write_1h":0,"cache_read":630000}},"turn_began_at":"2026-12-31T23:42:55Z","turn":{}}]}}');
INSERT INTO "logs" VALUES('/scratch/claude/projects/shop/b.jsonl',605,1798760575000000000,605,2,904027161,0,NULL,NULL,'"Claude"');
INSERT INTO "logs" VALUES('/scratch/codex/sessions/rollout-1-parent.jsonl',1451,1798760575000000000,1451,6,1825323499,0,NULL,NULL,'{"Codex":{"thread":["01a2ce7b-3138-7d30-934b-1217f8b7db74","01a2ce7b-3138-7d30-934b-1217f8b7db74"],"works_for":null,"folder":"/home/dev/shop","model":"gpt-6.1-sol","is_fast":false,"has_usage_records":true,"total":{"input":0,"output":0,"cache_write_5m":0,"cache_write_1h":0,"cache_read":0}}}');
INSERT INTO "logs" VALUES('/scratch/codex/sessions/rollout-2-subagent.jsonl',3423,1798760575000000000,3423,12,3374409453,0,NULL,NULL,'{"Codex":{"thread":["01a2ce7b-3328-7b23-9614-36c2367ecc66","01a2ce7b-3138-7d30-934b-1217f8b7db74"],"works_for":"01a2ce7b-3138-7d30-934b-1217f8b7db74","folder":"/home/dev/shop","model":"gpt-6.1-sol","is_fast":false,"has_usage_records":true,"total":{"input":0,"output":0,"cache_write_5m":0,"cache_write_1h":0,"cache_read":0}}}');
INSERT INTO "logs" VALUES('/scratch/forge/logs/web.log',220,1798760575000000000,220,1,3601530127,0,NULL,NULL,'{"WorkerLog":{"worker":"web","sessions":[{"id":"gone","folder":null,"model":"claude-sonnet-4-6","totals":{},"turn_began_at":"2026-10-01T12:00:00Z","turn":{"claude-sonnet-4-6\nclaude:m:100000:0:0":{"input":100000,"output":1,"cache_write_5m":0,"cache_write_1h":0,"cache_read":0}}}]}}');
INSERT INTO "logs" VALUES('/scratch/claude/projects/shop/gone.jsonl',223,1798760575000000000,223,1,939065321,0,NULL,NULL,'"Claude"');
CREATE TABLE lost_workers (
    worker_id TEXT PRIMARY KEY,
    worker TEXT NOT NULL,
    at INTEGER NOT NULL,
    is_dismissed INTEGER NOT NULL
) STRICT;
CREATE TABLE price_steps (steps TEXT NOT NULL) STRICT;
INSERT INTO "price_steps" VALUES('[100000,200000,272000]');
CREATE TABLE proposals (
    plan TEXT PRIMARY KEY,
    chat TEXT REFERENCES chats (id),
    expires_at INTEGER NOT NULL,
    proposal TEXT NOT NULL,
    state TEXT NOT NULL
) STRICT;
CREATE TABLE rate_limits (
    agent TEXT NOT NULL,
    minutes INTEGER NOT NULL,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    as_of INTEGER NOT NULL,
    PRIMARY KEY (agent, minutes)
) STRICT;
CREATE TABLE shares (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    role TEXT NOT NULL,
    sees_screens INTEGER NOT NULL,
    token_hash BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;
CREATE TABLE sign_ins (
    id_hash BLOB PRIMARY KEY,
    token_hash BLOB NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE TABLE snoozes (
    cause TEXT PRIMARY KEY,
    until INTEGER NOT NULL
) STRICT;
CREATE TABLE stale_quarters (quarter INTEGER PRIMARY KEY) STRICT;
CREATE TABLE task_changes (
    action TEXT NOT NULL REFERENCES actions (id),
    workspace_folder TEXT NOT NULL,
    task TEXT NOT NULL,
    at INTEGER NOT NULL,
    summary TEXT NOT NULL
) STRICT;
CREATE TABLE tracker_choices (
    workspace_folder TEXT PRIMARY KEY,
    tracker TEXT NOT NULL
) STRICT;
CREATE TABLE usage (
    quarter INTEGER NOT NULL,
    latest INTEGER NOT NULL,
    model TEXT NOT NULL,
    fast INTEGER NOT NULL,
    us_only INTEGER NOT NULL,
    band INTEGER NOT NULL,
    agent TEXT,
    record INTEGER NOT NULL,
    conversation TEXT,
    folder TEXT,
    sidechain INTEGER NOT NULL,
    worker TEXT,
    bead TEXT,
    workspace_folder TEXT,
    calls INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_5m INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    web_searches INTEGER NOT NULL
) STRICT;
INSERT INTO "usage" VALUES(1989840,1790856000000,'claude-sonnet-4-6',0,0,0,'claude-code',0,'gone',NULL,0,NULL,NULL,NULL,1,2000,500,0,0,90000,0);
INSERT INTO "usage" VALUES(1989840,1790856000000,'claude-sonnet-4-6',0,0,0,'claude-code',1,'gone',NULL,0,'web',NULL,NULL,1,100000,1,0,0,0,0);
INSERT INTO "usage" VALUES(1998622,1798760510851,'gpt-6.1-sol',0,0,0,'codex',0,'01a2ce7b-3138-7d30-934b-1217f8b7db74','/home/dev/shop',0,NULL,NULL,NULL,3,75000,60000,0,0,0,0);
INSERT INTO "usage" VALUES(1998622,1798760510776,'gpt-6.1-sol',0,0,0,'codex',0,'01a2ce7b-3138-7d30-934b-1217f8b7db74','/home/dev/shop',1,NULL,NULL,NULL,3,75000,60000,0,0,0,0);
INSERT INTO "usage" VALUES(1998622,1798760072187,'claude-sonnet-4-6',0,0,272001,'claude-code',0,'348f2d42-a8dc-4ffa-903d-a763cb35b53a','/home/dev/shop',0,NULL,NULL,NULL,1,1000000,1,0,0,0,0);
INSERT INTO "usage" VALUES(1998622,1798760507809,'claude-sonnet-4-6',0,0,0,'claude-code',0,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','/home/dev/shop',0,'api',NULL,NULL,3,6003,1500,0,0,270000,0);
INSERT INTO "usage" VALUES(1998622,1798760506308,'claude-sonnet-4-6',0,0,0,'claude-code',0,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','/home/dev/shop',0,'api','shop-a1',NULL,3,300000,3,0,0,0,0);
INSERT INTO "usage" VALUES(1998622,1798760575000,'claude-sonnet-4-6',0,0,0,'claude-code',2,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','/home/dev/shop',0,'api','shop-a1',NULL,0,0,3494,0,0,630000,0);
INSERT INTO "usage" VALUES(1998622,1798760506178,'claude-sonnet-4-6',0,0,0,'claude-code',0,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','/home/dev/shop',1,'api',NULL,NULL,5,108006,2001,0,0,360000,0);
INSERT INTO "usage" VALUES(1998622,1798760503137,'claude-sonnet-4-6',0,0,0,'claude-code',0,'938bd517-08bd-49b6-af1c-c6744ec9a6e4','/home/dev/shop',1,'api','shop-a1',NULL,3,300000,3,0,0,0,0);
CREATE TABLE worker_notes (
    worker_id TEXT PRIMARY KEY,
    paused_at INTEGER,
    pause_interrupted_it INTEGER NOT NULL DEFAULT 0,
    corrected_at INTEGER,
    corrected_since INTEGER,
    bead TEXT,
    workspace TEXT,
    instead_of TEXT,
    conversation TEXT
) STRICT;
CREATE TABLE worktrees (
    prefix TEXT PRIMARY KEY,
    run_worker TEXT NOT NULL,
    run_bead TEXT NOT NULL,
    run_workspace TEXT NOT NULL
) STRICT;
CREATE INDEX actions_by_confirmation ON actions (confirmed_at);
CREATE INDEX task_changes_by_task ON task_changes (workspace_folder, task, at);
CREATE INDEX activity_by_time ON activity (at);
CREATE INDEX activity_by_worker ON activity (worker, at);
CREATE INDEX activity_by_worker_id ON activity (worker_id, at);
CREATE INDEX links_by_conversation ON links (conversation, started_at);
CREATE INDEX open_links ON links (place) WHERE ended_at IS NULL;
CREATE INDEX contexts_by_conversation ON contexts (conversation);
CREATE INDEX calls_by_time ON calls (at);
CREATE INDEX usage_by_quarter ON usage (quarter);
CREATE INDEX usage_by_conversation ON usage (conversation, record);
CREATE INDEX usage_by_bead ON usage (bead) WHERE bead IS NOT NULL;
CREATE TRIGGER a_changed_call_changes_its_quarter AFTER UPDATE ON calls BEGIN
    INSERT INTO stale_quarters SELECT OLD.at / 900000 WHERE OLD.at / 900000 NOT IN stale_quarters;
END;
CREATE TRIGGER a_new_link_changes_owners AFTER INSERT ON links BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = NEW.conversation AND (quarter >= NEW.started_at / 900000 OR worker IS NULL)
        AND quarter NOT IN stale_quarters;
END;
CREATE TRIGGER a_changed_link_changes_owners AFTER UPDATE ON links
WHEN (OLD.bead, OLD.worker, OLD.workspace_folder, OLD.ended_at) IS NOT (NEW.bead, NEW.worker, NEW.workspace_folder, NEW.ended_at) BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = NEW.conversation AND quarter >= NEW.started_at / 900000 AND quarter NOT IN stale_quarters;
END;
CREATE TRIGGER a_removed_link_changes_owners AFTER DELETE ON links BEGIN
    INSERT INTO stale_quarters SELECT DISTINCT quarter FROM usage
    WHERE conversation = OLD.conversation AND quarter NOT IN stale_quarters;
END;
CREATE INDEX chats_by_person ON chats (person, updated_at);
CREATE INDEX chat_records_by_chat ON chat_records (chat, at);
CREATE INDEX proposals_by_expiry ON proposals (expires_at);
COMMIT;
