ALTER TABLE reminders ADD COLUMN asks INTEGER NOT NULL DEFAULT 0; -- 1: `text` is a scheduled question
ALTER TABLE reminders ADD COLUMN repeat TEXT NOT NULL DEFAULT ''; -- a cron line
ALTER TABLE reminders ADD COLUMN role_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN question_id INTEGER NOT NULL DEFAULT 0; -- with which it was set up
ALTER TABLE reminders ADD COLUMN slash INTEGER NOT NULL DEFAULT 0; -- that was an /ask
ALTER TABLE reminders ADD COLUMN turn INTEGER NOT NULL DEFAULT 0; -- tells one try at it from another
ALTER TABLE reminders ADD COLUMN last_run INTEGER NOT NULL DEFAULT 0;
ALTER TABLE reminders ADD COLUMN ended TEXT NOT NULL DEFAULT ''; -- why, until its owner has been told
CREATE INDEX reminders_by_author ON reminders (server_id, author_id);
CREATE INDEX reminders_by_question ON reminders (question_id);
CREATE INDEX reminders_ended ON reminders (id) WHERE ended != '';

CREATE TABLE approval_rules (
    server_id INTEGER NOT NULL,
    tool TEXT NOT NULL, -- or `server__*`
    role_id INTEGER NOT NULL, -- 0: the asker's manager approves
    channel_id INTEGER NOT NULL,
    PRIMARY KEY (server_id, tool)
) WITHOUT ROWID;

CREATE TABLE approvals (
    id INTEGER PRIMARY KEY, -- never used again, even after a restore, as buttons hold it
    server_id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,
    channel_id INTEGER NOT NULL,
    private_thread INTEGER NOT NULL,
    author_id INTEGER NOT NULL,
    language TEXT NOT NULL,
    tool TEXT NOT NULL,
    definition TEXT NOT NULL, -- the tool's title and schema, as they were confirmed
    arguments TEXT NOT NULL,
    label TEXT NOT NULL,
    role_id INTEGER NOT NULL, -- who may decide: this role, or else
    manager_id INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    state TEXT NOT NULL, -- posting, waiting, running, and then how it ended, until the asker has been told
    decider_id INTEGER NOT NULL DEFAULT 0,
    detail TEXT NOT NULL DEFAULT '', -- the result, or the reason for a rejection
    first_tried INTEGER,
    question_id INTEGER NOT NULL -- 0 once it or its answer is deleted
);
CREATE INDEX approvals_by_author ON approvals (server_id, author_id);

-- The message that asks the approvers. It outlives an erased request, until it has been edited to say so.
CREATE TABLE approval_posts (
    id INTEGER PRIMARY KEY, -- of the request
    channel_id INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    language TEXT NOT NULL
);
