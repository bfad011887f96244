"""Every cause for erasing, carried out on each table as that table declares."""

from collections.abc import Collection
from dataclasses import replace

from bot.access.rules import Place
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import Cause, Erasure, How, Table
from bot.store.replies import unlink


class Eraser:
    """A method that returns a number returns how many rows went."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.tables: list[Table] = []

    async def messages(self, place: Place, message_ids: Collection[int]) -> None:
        """A deleted question takes its answer along; a deleted reply leaves the question."""

        def erase(connection: Connection) -> None:
            deleted = Erasure(place.server_id, conversation_id=place.conversation_id, ids=message_ids)
            if questions := unlink(connection, deleted):
                for sql in (sql for table in self.tables for sql in table.answers):
                    connection.execute(sql, replace(deleted, ids=questions).values)
            for sql in (sql for table in self.tables for sql in table.messages):
                connection.execute(sql, deleted.values)

        await self._db.transaction(erase)

    async def history_of(self, server_id: int, channel_ids: Collection[int]) -> int:
        """These channels or threads, and the threads in them."""
        return await self._erase("history", Erasure(server_id, ids=channel_ids))

    async def channels(self, server_id: int, channel_ids: Collection[int]) -> int:
        count = await self.history_of(server_id, channel_ids)
        return count + await self._erase("channels", Erasure(server_id, ids=channel_ids))

    async def person(self, server_id: int, user_id: int) -> int:
        return await self._erase("person", Erasure(server_id, user_id))

    async def server(self, server_id: int) -> int:
        return await self._erase("server", Erasure(server_id))

    async def older_than(self, server_id: int, message_id: int) -> int:
        return await self._erase("age", Erasure(server_id, before_id=message_id))

    async def _erase(self, cause: Cause, erasure: Erasure) -> int:
        count = 0
        for table in self.tables:
            how: How | None = getattr(table, cause)
            if isinstance(how, str):
                sql = f"DELETE FROM {table.name} WHERE {how} RETURNING 1"
                count += len(await self._db.run(sql, erasure.values))
            elif callable(how):
                count += await how(erasure)
        return count
