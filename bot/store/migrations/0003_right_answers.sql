-- Notes on the install

ALTER TABLE facts RENAME TO install_notes;


-- Staged rows

ALTER TABLE staff_imports RENAME COLUMN imported_at TO added_at;
UPDATE documents SET state = 'dead' WHERE state = 'removed';
