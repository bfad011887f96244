"""The bot's logins to MCP servers. They are read afresh each time, as the terminal changes them too."""

import time
from collections.abc import Sequence

from bot.store.connection import Connection
from bot.store.records import NOT_PERSONAL, Kept, Records, Table

_VALUE = "SELECT value FROM mcp_logins WHERE key = ? AND (expires_at IS NULL OR expires_at > ?)"


class Logins(Records):
    """Keeps the tokens for `tools.mcp`, as its `TokenStore`."""

    def tables(self) -> Sequence[Table]:
        return [Table("mcp_logins", NOT_PERSONAL, Kept("a login is the bot's, for all its servers"))]

    async def get(self, key: str) -> str | None:
        rows = await self._db.run(_VALUE, (key, time.time()))
        return rows[0][0] if rows else None

    async def swap(self, name: str, key: str, old: str | None, new: str | None, seconds: int | None) -> bool:
        """Stores `new` only if the key still holds `old`. Returns whether it did."""

        def if_unchanged(connection: Connection) -> bool:
            now = time.time()
            (current,) = connection.execute(_VALUE, (key, now)).fetchone() or (None,)
            if current != old:
                return False
            connection.execute("DELETE FROM mcp_logins WHERE key = ? OR expires_at <= ?", (key, now))
            if new is not None:
                connection.execute(
                    "INSERT INTO mcp_logins (key, name, value, expires_at) VALUES (?, ?, ?, ?)",
                    (key, name, new, None if seconds is None else now + seconds),
                )
            return True

        return await self._db.transaction(if_unchanged)

    async def forget(self, name: str) -> bool:
        """Erases a server's logins, also from a URL that it no longer has. Returns whether it had any."""
        return bool(await self._db.run("DELETE FROM mcp_logins WHERE name = ? RETURNING key", (name,)))
