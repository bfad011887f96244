CREATE TABLE model_answers (
    server_id INTEGER NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    answers INTEGER NOT NULL,
    last_at INTEGER NOT NULL,
    PRIMARY KEY (server_id, day, model)
) WITHOUT ROWID;
