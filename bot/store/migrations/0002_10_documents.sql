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
