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


-- Labels

-- Part of a collection's lock, so that a new one opens nothing of an old one's. Stored labels hold none: 0.
ALTER TABLE collections ADD COLUMN instance INTEGER NOT NULL DEFAULT 0;

-- A collection's results now follow its readers. Where not everyone may read it, the operator and the audit
-- are told of the rule that goes.
CREATE TEMP TABLE results_rules AS
SELECT server_id, tool, EXISTS (
    SELECT 1 FROM rules other WHERE (other.server_id, other.tool) = (rules.server_id, rules.tool)
        AND kind IN ('role', 'member') AND NOT value
) OR NOT EXISTS (
    SELECT 1 FROM rules other WHERE (other.server_id, other.tool) = (rules.server_id, rules.tool)
        AND kind = 'role' AND scope_id = server_id AND target_id = server_id AND value
) AS changes
FROM rules WHERE tool GLOB 'docs:*' AND kind = 'public' AND scope_id = server_id AND value;

INSERT INTO audit (server_id, conversation_id, channel_id, private_thread, user_id, at, tool, outcome, detail)
SELECT server_id, 0, 0, 0, 0, unixepoch(), tool, 'CHANGE', 'The upgrade removed `/permissions results public`'
FROM results_rules WHERE changes;
INSERT INTO install_notes (name, value)
SELECT 'upgrade_warning', group_concat(format(
    'Answers from %s in server %d are now private where not every member may read it. To make them public again: /permissions results tool:%s visibility:public',
    tool, server_id, tool
), char(10)) FROM results_rules WHERE changes HAVING count(*);
DELETE FROM rules
WHERE kind = 'public' AND scope_id = server_id AND (server_id, tool) IN (SELECT server_id, tool FROM results_rules);
DROP TABLE results_rules;

-- The audit holds no values of a request for approval: not when it was made, declined or run.
UPDATE audit SET detail = '', label = '' WHERE detail GLOB '{*' AND (
    (server_id, user_id, tool, detail) IN (SELECT server_id, user_id, tool, detail FROM audit WHERE outcome = 'PENDING')
    OR outcome != 'OK' AND EXISTS (
        SELECT 1 FROM approval_rules rule WHERE rule.server_id = audit.server_id AND audit.tool GLOB rule.tool
    )
);

-- A call's arguments are erased with its question.
ALTER TABLE audit ADD COLUMN question_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE audit ADD COLUMN slash INTEGER NOT NULL DEFAULT 0; -- a command asked it
CREATE INDEX audit_arguments ON audit (question_id) WHERE detail GLOB '{*';

-- Those of people who were erased before go now.
UPDATE audit SET detail = '', label = '' WHERE detail GLOB '{*' AND at * 1000 - 1420070400000 <= (
    SELECT since_id >> 22 FROM history_marks mark WHERE (mark.server_id, subject_id) = (audit.server_id, audit.user_id)
);


-- Questions of several lines

CREATE TABLE question_lines (
    id INTEGER NOT NULL, -- of an earlier line
    question_id INTEGER NOT NULL, -- the id of the last
    server_id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,
    channel_id INTEGER NOT NULL,
    author_id INTEGER NOT NULL,
    PRIMARY KEY (id, question_id)
) WITHOUT ROWID;
CREATE INDEX question_lines_by_question ON question_lines (question_id);

-- Upkeep

-- The name of the collection for which a document was written, so that a half-written one goes with it.
-- A document's state may now also be 'replaced': its passages are erased, but the file is not rewritten.
ALTER TABLE documents ADD COLUMN staged_for TEXT NOT NULL DEFAULT '';


-- Reading documents again, and querying spreadsheets

ALTER TABLE documents ADD COLUMN reader_version TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN updated TEXT NOT NULL DEFAULT ''; -- the ISO date that the file gives itself
ALTER TABLE documents ADD COLUMN url TEXT NOT NULL DEFAULT ''; -- the address that the file gives itself
ALTER TABLE documents ADD COLUMN folder TEXT NOT NULL DEFAULT ''; -- these three as its source gives them
ALTER TABLE documents ADD COLUMN source_date TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN source_url TEXT NOT NULL DEFAULT '';
ALTER TABLE documents ADD COLUMN tables TEXT NOT NULL DEFAULT '[]'; -- the outline of each, as JSON
ALTER TABLE passages ADD COLUMN table_number INTEGER NOT NULL DEFAULT 0; -- 0 for prose

CREATE TABLE document_sheets (
    document_id INTEGER PRIMARY KEY,
    image BLOB NOT NULL -- a compressed SQLite database with the cells that its passages show
);


-- The help desk

ALTER TABLE help_channels ADD COLUMN team_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE help_channels ADD COLUMN instructions TEXT NOT NULL DEFAULT '';

CREATE TABLE help_questions (
    question_id INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,
    channel_id INTEGER NOT NULL,
    private_thread INTEGER NOT NULL,
    author_id INTEGER NOT NULL,
    slash INTEGER NOT NULL,
    direct INTEGER NOT NULL,
    label TEXT NOT NULL,
    collections TEXT NOT NULL,
    no_source INTEGER NOT NULL,
    solved INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    comment TEXT NOT NULL,
    shown_to TEXT NOT NULL
);
CREATE INDEX help_questions_flagged ON help_questions (server_id) WHERE flagged;

CREATE TABLE help_cases (
    id INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,
    channel_id INTEGER NOT NULL,
    private_thread INTEGER NOT NULL,
    author_id INTEGER NOT NULL,
    team_id INTEGER NOT NULL,
    language TEXT NOT NULL,
    question_id INTEGER NOT NULL,
    post_id INTEGER NOT NULL,
    post_channel_id INTEGER NOT NULL,
    summary TEXT NOT NULL,
    solved INTEGER NOT NULL,
    reminded INTEGER NOT NULL
);
CREATE INDEX help_cases_by_post ON help_cases (post_id);


-- Approvals

ALTER TABLE approval_rules ADD COLUMN manager INTEGER NOT NULL DEFAULT 0; -- they are asked before the role
UPDATE approval_rules SET manager = 1 WHERE NOT role_id;

-- How a request ended, for its asker's later prompts.
CREATE TABLE approval_outcomes (
    id INTEGER PRIMARY KEY, -- of the request
    server_id INTEGER NOT NULL,
    author_id INTEGER NOT NULL,
    state TEXT NOT NULL
);

-- A call that still waits was stored as if it had worked.
UPDATE messages SET rounds = replace(
    rounds, format('["%s", %s, "(It worked. The result was not kept.)"]', tool, arguments),
    format('["%s", %s, "request %d"]', tool, arguments, request.id)
) FROM approvals request
WHERE (messages.server_id, messages.conversation_id, messages.id) = (request.server_id, request.conversation_id, question_id);
UPDATE private_turns SET rounds = replace(
    rounds, format('["%s", %s, "(It worked. The result was not kept.)"]', tool, arguments),
    format('["%s", %s, "request %d"]', tool, arguments, request.id)
) FROM approvals request
WHERE private_turns.id = question_id;


-- Questions asked during a restart

-- The note `heard_until` is the id of a message up to which the bot has heard all.
CREATE TRIGGER question_heard AFTER INSERT ON open_replies BEGIN
    UPDATE install_notes SET value = new.question_id WHERE name = 'heard_until' AND value < new.question_id;
END;


-- Sources and editors of collections

ALTER TABLE collections ADD COLUMN editor_role_id INTEGER NOT NULL DEFAULT 0;

-- Who brought it: 'added', 'source' or 'answer'. Older ones wait for a folder, which knows them by name.
ALTER TABLE documents ADD COLUMN origin TEXT NOT NULL DEFAULT 'source';
ALTER TABLE documents ADD COLUMN editor_id INTEGER NOT NULL DEFAULT 0; -- of a saved answer
ALTER TABLE documents ADD COLUMN entry_id TEXT NOT NULL DEFAULT ''; -- these two as its source lists it
ALTER TABLE documents ADD COLUMN entry_version TEXT NOT NULL DEFAULT '';

CREATE TABLE collection_sources (
    collection_id INTEGER PRIMARY KEY,
    address TEXT NOT NULL, -- with no password
    link TEXT NOT NULL,
    public_only INTEGER NOT NULL, -- it was named in Discord
    every_s INTEGER NOT NULL, -- 0: the bot does not run it by itself
    succeeded_at INTEGER NOT NULL DEFAULT 0,
    failed_at INTEGER NOT NULL DEFAULT 0,
    failure TEXT NOT NULL DEFAULT '{}', -- JSON: its sentence in each language
    notes TEXT NOT NULL DEFAULT '{}' -- JSON: what spares the next run work
);
CREATE TRIGGER collection_removed AFTER DELETE ON collections BEGIN
    DELETE FROM collection_sources WHERE collection_id = old.id;
END;


-- Removed tools and cleared directories

-- The count is part of the subject's lock, so that a new one of its name opens nothing of the old one's.
CREATE TABLE removals (
    server_id INTEGER NOT NULL,
    subject TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (server_id, subject)
) WITHOUT ROWID;
