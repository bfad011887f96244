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
