ALTER TABLE messages RENAME COLUMN provenance TO label;
ALTER TABLE private_turns RENAME COLUMN provenance TO label;
ALTER TABLE reminders RENAME COLUMN provenance TO label;
