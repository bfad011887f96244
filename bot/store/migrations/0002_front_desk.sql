-- Labels

ALTER TABLE messages RENAME COLUMN provenance TO label;
ALTER TABLE private_turns RENAME COLUMN provenance TO label;
ALTER TABLE reminders RENAME COLUMN provenance TO label;

ALTER TABLE private_turns ADD COLUMN shown TEXT; -- NULL: as `answer`, which later prompts get
ALTER TABLE private_turns ADD COLUMN buttons TEXT NOT NULL DEFAULT '[]';

ALTER TABLE audit ADD COLUMN label TEXT NOT NULL DEFAULT ''; -- the channels behind the arguments
ALTER TABLE audit ADD COLUMN subjects TEXT NOT NULL DEFAULT ''; -- the staff rows or documents returned


-- Searching channels

-- So that erasing a channel finds its threads with no scan.
CREATE INDEX messages_in_threads ON messages (server_id, channel_id) WHERE channel_id != conversation_id;

CREATE INDEX replies_to_questions ON replies (question_id);

ALTER TABLE private_turns ADD COLUMN slash INTEGER NOT NULL DEFAULT 1; -- Discord has no message of this id
UPDATE private_turns SET slash = 0 WHERE channel_id = 0 OR EXISTS (
    SELECT 1 FROM messages m
    WHERE (m.server_id, m.conversation_id, m.id) = (private_turns.server_id, private_turns.conversation_id, private_turns.id)
        AND NOT m.slash
);

-- The index of `messages`, by message id. It keeps its own copy of the words, in order to delete them again.
CREATE VIRTUAL TABLE message_words USING fts5(
    words, speaker, tags, conversation_id UNINDEXED, channel_id UNINDEXED,
    columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO message_words (message_words, rank) VALUES ('secure-delete', 1);

-- What the index has yet to take in. The triggers are plain SQL, so any program may write to `messages`.
CREATE TABLE unindexed_messages (
    outdated INTEGER NOT NULL, -- the index may hold words that the message no longer has
    id INTEGER NOT NULL,
    conversation_id INTEGER NOT NULL,
    server_id INTEGER NOT NULL,
    PRIMARY KEY (outdated, id, conversation_id)
) WITHOUT ROWID;
INSERT OR IGNORE INTO unindexed_messages (outdated, id, conversation_id, server_id)
SELECT 0, id, conversation_id, server_id FROM messages ORDER BY id;

CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO unindexed_messages (outdated, id, conversation_id, server_id)
    VALUES (0, new.id, new.conversation_id, new.server_id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER message_changed AFTER UPDATE OF text, answer ON messages BEGIN
    INSERT INTO unindexed_messages (outdated, id, conversation_id, server_id)
    VALUES (1, new.id, new.conversation_id, new.server_id) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN
    INSERT INTO unindexed_messages (outdated, id, conversation_id, server_id)
    VALUES (1, old.id, old.conversation_id, old.server_id) ON CONFLICT DO NOTHING;
END;


-- Erasure

-- Erasures that have begun and not ended. The subject is a person, a channel, a thread or the server.
CREATE TABLE erasures (
    server_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    cause TEXT NOT NULL,
    until_id INTEGER NOT NULL, -- for the subject's history mark; 0 for none
    PRIMARY KEY (server_id, subject_id, cause)
) WITHOUT ROWID;


-- Documents

CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    server_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (server_id, name)
);

-- A document is written while it is 'staged', joins its collection in one step, and is 'removed' until
-- its passages are gone. Ids are never used twice, as posted buttons hold them.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    server_id INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'staged',
    collection_id INTEGER, -- NULL unless it is 'live'
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    pages INTEGER NOT NULL, -- 0 for a format that has none
    passages INTEGER NOT NULL,
    added_at INTEGER NOT NULL,
    UNIQUE (collection_id, name)
);

CREATE TABLE passages (
    id INTEGER PRIMARY KEY, -- its document's id, followed by 20 bits for its position there
    page INTEGER,
    part INTEGER NOT NULL, -- what read_document takes for a page: the page, where there are pages
    outline TEXT NOT NULL,
    text TEXT NOT NULL
);

-- The rowid is the passage's id.
CREATE VIRTUAL TABLE passage_index USING fts5(title, body, tokenize='porter unicode61 remove_diacritics 2');

CREATE TABLE passage_vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- so that a process can load only what is new to it
    passage_id INTEGER NOT NULL,
    model TEXT NOT NULL,
    is_chinese INTEGER NOT NULL,
    vector BLOB NOT NULL, -- a signed byte for each dimension
    UNIQUE (passage_id, model)
);


-- Usage

CREATE TABLE model_answers (
    server_id INTEGER NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    answers INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (server_id, day, model)
) WITHOUT ROWID;


-- Who is asking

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


-- Routines and approvals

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


-- Replies and help channels

ALTER TABLE private_turns ADD COLUMN files TEXT NOT NULL DEFAULT '[]'; -- pairs of a name and base64
ALTER TABLE replies ADD COLUMN failed INTEGER NOT NULL DEFAULT 0; -- it is no answer: an edit asks again

-- Channels and forums where a question needs no mention.
CREATE TABLE help_channels (
    channel_id INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL
);


-- MCP logins

CREATE TABLE mcp_logins (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL, -- of the server in mcp.json
    value TEXT NOT NULL, -- tokens, or a login under way, as the mcp package writes them
    expires_at REAL
);
