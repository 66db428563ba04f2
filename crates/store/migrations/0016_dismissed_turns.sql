-- The end of the latest turn that a person has said needs no reply.
ALTER TABLE worker_notes ADD COLUMN dismissed_turn INTEGER;
