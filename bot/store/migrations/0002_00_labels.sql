ALTER TABLE messages RENAME COLUMN provenance TO label;
ALTER TABLE private_turns RENAME COLUMN provenance TO label;
ALTER TABLE reminders RENAME COLUMN provenance TO label;

ALTER TABLE private_turns ADD COLUMN shown TEXT; -- NULL: as `answer`, which later prompts get
ALTER TABLE private_turns ADD COLUMN buttons TEXT NOT NULL DEFAULT '[]';

ALTER TABLE audit ADD COLUMN label TEXT NOT NULL DEFAULT ''; -- the channels behind the arguments
ALTER TABLE audit ADD COLUMN subjects TEXT NOT NULL DEFAULT ''; -- the staff rows or documents returned
