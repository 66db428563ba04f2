-- How an action ended, in JSON, for a page that confirms its plan again.
ALTER TABLE actions ADD COLUMN report TEXT;
