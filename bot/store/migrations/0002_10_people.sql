ALTER TABLE staff_people ADD COLUMN other_name TEXT NOT NULL DEFAULT '';
ALTER TABLE staff_people ADD COLUMN discord TEXT NOT NULL DEFAULT '';
ALTER TABLE staff_people ADD COLUMN timezone TEXT NOT NULL DEFAULT '';

-- A member, and their row of the server's live import.
CREATE TABLE staff_links (
    server_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    PRIMARY KEY (server_id, user_id),
    UNIQUE (server_id, number)
) WITHOUT ROWID;

CREATE TABLE personal_facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    server_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,  -- of its question; 0 once that channel is deleted
    channel_id INTEGER NOT NULL,
    question_id INTEGER NOT NULL,
    slash INTEGER NOT NULL,
    text TEXT NOT NULL,
    label TEXT NOT NULL
);
CREATE INDEX personal_facts_by_person ON personal_facts (server_id, user_id);
CREATE INDEX personal_facts_by_question ON personal_facts (question_id);

CREATE TABLE personal_zones (
    server_id INTEGER NOT NULL,
    user_id INTEGER NOT NULL,
    timezone TEXT NOT NULL,
    PRIMARY KEY (server_id, user_id)
) WITHOUT ROWID;
