-- Erasures that have begun and not ended. The subject is a person, a channel, a thread or the server.
CREATE TABLE erasures (
    server_id INTEGER NOT NULL,
    subject_id INTEGER NOT NULL,
    cause TEXT NOT NULL,
    until_id INTEGER NOT NULL, -- for the subject's history mark; 0 for none
    PRIMARY KEY (server_id, subject_id, cause)
) WITHOUT ROWID;
