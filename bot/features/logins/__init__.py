"""Signing the bot in to MCP servers that want OAuth."""
