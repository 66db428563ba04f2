-- 0 standard, 1 fast, 2 flex, 3 ultrafast.
ALTER TABLE contexts RENAME COLUMN fast TO speed;
ALTER TABLE usage RENAME COLUMN fast TO speed;

-- How often the call's input has been corrected.
ALTER TABLE calls ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
-- For a total of many calls, the size of prompt that it is priced by.
ALTER TABLE calls ADD COLUMN sized_as INTEGER;

-- A record is now 0 the agent's own log, 1 a stream, 2 a gateway's stream, 3 the rest of a turn's total, or 4 an import.
UPDATE contexts SET record = record + 1 WHERE record >= 2;
UPDATE usage SET record = record + 1 WHERE record >= 2;
UPDATE calls SET sized_as = 0 WHERE context IN (SELECT id FROM contexts WHERE record >= 3);

-- A gateway's calls have three counts in their keys.
CREATE TEMPORARY TABLE provisional AS
SELECT key, context AS old_context, context + (SELECT max(id) FROM contexts) AS new_context
FROM calls JOIN contexts ON id = context WHERE record = 1 AND key GLOB 'claude:*:[0-9]*:[0-9]*:[0-9]*';

INSERT INTO contexts SELECT DISTINCT new_context, conversation, model, folder, agent, speed, us_only, sidechain, 2, is_top_up
FROM provisional JOIN contexts ON id = old_context;

UPDATE calls SET context = new_context FROM provisional WHERE calls.key = provisional.key;
DROP TABLE provisional;

-- All logs are read again, which corrects their calls. Those whose logs are gone stay as they are.
DELETE FROM logs;
