ALTER TABLE private_turns ADD COLUMN files TEXT NOT NULL DEFAULT '[]'; -- pairs of a name and base64
ALTER TABLE replies ADD COLUMN failed INTEGER NOT NULL DEFAULT 0; -- it is no answer: an edit asks again

-- Channels and forums where a question needs no mention.
CREATE TABLE help_channels (
    channel_id INTEGER PRIMARY KEY,
    server_id INTEGER NOT NULL
);
