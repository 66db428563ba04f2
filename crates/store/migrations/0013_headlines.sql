-- The part of a worker's entry that anyone may see. In earlier entries, that is what comes before the first colon.
ALTER TABLE activity ADD COLUMN headline TEXT;
UPDATE activity SET headline = substr(text, 1, instr(text || ':', ':') - 1) WHERE kind = 'worker';
