CREATE TABLE mcp_logins (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL, -- of the server in mcp.json
    value TEXT NOT NULL, -- tokens, or a login under way, as the mcp package writes them
    expires_at REAL
);
