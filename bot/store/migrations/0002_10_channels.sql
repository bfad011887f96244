-- So that erasing a channel finds its threads with no scan.
CREATE INDEX messages_in_threads ON messages (server_id, channel_id) WHERE channel_id != conversation_id;

CREATE INDEX replies_to_questions ON replies (question_id);

ALTER TABLE private_turns ADD COLUMN slash INTEGER NOT NULL DEFAULT 1; -- Discord has no message of this id
UPDATE private_turns SET slash = 0 WHERE channel_id = 0 OR EXISTS (
    SELECT 1 FROM messages m
    WHERE (m.server_id, m.conversation_id, m.id) = (private_turns.server_id, private_turns.conversation_id, private_turns.id)
        AND NOT m.slash
);
