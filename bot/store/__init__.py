"""The database, and what every feature shares of it: servers, history, the audit and erasure."""
