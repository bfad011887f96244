-- Notes on the install

ALTER TABLE facts RENAME TO install_notes;


-- Staged rows

ALTER TABLE staff_imports RENAME COLUMN imported_at TO added_at;
UPDATE documents SET state = 'dead' WHERE state = 'removed';


-- Repeating erasures after a restore

-- Every erasure of a person, a server or a channel's history, from the moment at which it begins.
CREATE TABLE past_erasures (
    server_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    cause TEXT NOT NULL,
    until_id INTEGER NOT NULL, -- its moment; 0 for a deleted channel
    PRIMARY KEY (server_id, subject_id, cause, until_id)
) WITHOUT ROWID;

REPLACE INTO past_erasures SELECT server_id, subject_id, cause, until_id FROM erasures;

-- A mark does not say whether it is a person's or a channel's. No id is both, so the wrong one erases nothing.
REPLACE INTO past_erasures
SELECT server_id, subject_id, 'person', since_id FROM history_marks WHERE subject_id != server_id AND since_id;

-- `/history on` leaves a mark too, and the private answers before it, which were never erased.
REPLACE INTO past_erasures
SELECT server_id, subject_id, 'history', coalesce((
    SELECT min(id) - 1 FROM private_turns
    WHERE subject_id IN (conversation_id, channel_id) AND id <= since_id
), since_id) FROM history_marks WHERE subject_id != server_id AND since_id;

-- Servers that removed the bot, and those that the operator erased.
REPLACE INTO past_erasures
SELECT id, id, 'server', since_id FROM servers JOIN history_marks ON (server_id, subject_id) = (id, id)
WHERE NOT served AND NOT application_id;
REPLACE INTO past_erasures
SELECT server_id, server_id, 'server', ((at + 1) * 1000 - 1420070400000) << 22 FROM audit
WHERE detail = '/forget (the whole server)';
