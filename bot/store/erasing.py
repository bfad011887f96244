"""Every cause for erasing, carried out on each table as that table declares."""

import json
from collections.abc import Collection
from dataclasses import replace

from bot.access.rules import Place
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import IN_CHANNELS, IN_SERVER, LISTED, Cause, Erasure, How, Kept, Table
from bot.store.replies import unlink
from bot.store.servers import Servers


class Eraser:
    """An erasure is noted before it begins, so `not_erased` hides its rows at once and `resume` can end it.

    A method that returns a number returns how many rows went. Given `until_id`, a message id of this
    moment, it also marks what is older as erased, so that it is never fetched again, and scrubs the files.
    """

    def __init__(self, db: Database, servers: Servers) -> None:
        self._db = db
        self._servers = servers
        brief = Kept("it holds only ids, until the erasure is whole")
        self.tables = [Table("erasures", brief, brief)]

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

    async def history_of(self, server_id: int, channel_ids: Collection[int], until_id: int = 0) -> int:
        """These channels or threads, and the threads in them."""
        return await self._erase("history", server_id, channel_ids, until_id)

    async def channels(self, server_id: int, channel_ids: Collection[int]) -> int:
        return await self._erase("channels", server_id, channel_ids, 0)

    async def person(self, server_id: int, user_id: int, until_id: int = 0) -> int:
        return await self._erase("person", server_id, [user_id], until_id)

    async def server(self, server_id: int, until_id: int = 0) -> int:
        return await self._erase("server", server_id, [server_id], until_id)

    async def older_than(self, server_id: int, message_id: int) -> int:
        return await self._delete("age", Erasure(server_id, before_id=message_id))

    async def count_history(self, server_id: int, channel_ids: Collection[int]) -> int:
        """The messages and private answers that `history_of` would erase."""
        return await self._count(IN_CHANNELS, Erasure(server_id, ids=channel_ids))

    async def count_older(self, server_id: int, message_id: int) -> int:
        return await self._count(f"{IN_SERVER} AND id < :before", Erasure(server_id, before_id=message_id))

    async def count_server(self, server_id: int) -> int:
        return await self._count(IN_SERVER, Erasure(server_id))

    async def resume(self) -> None:
        """Finishes what a process that was stopped had begun."""
        sql = """SELECT cause, server_id, json_group_array(subject_id), until_id FROM erasures
                 GROUP BY cause, server_id, until_id, iif(cause = 'person', subject_id, 0)"""
        for cause, server_id, subject_ids, until_id in await self._db.run(sql):
            await self._erase(cause, server_id, json.loads(subject_ids), until_id)

    async def _count(self, condition: str, erasure: Erasure) -> int:
        counts = (
            f"(SELECT count(*) FROM {name} WHERE {condition})" for name in ("messages", "private_turns")
        )
        return int(
            (await self._db.scan(f"SELECT {' + '.join(counts)}", erasure.values, whole_table=True))[0][0]
        )

    async def _erase(self, cause: Cause, server_id: int, subject_ids: Collection[int], until_id: int) -> int:
        erasure = Erasure(server_id, min(subject_ids) if cause == "person" else 0, ids=subject_ids)
        values = erasure.values | {"cause": cause, "until": until_id}
        if server := self._servers.known.get(server_id) if until_id else None:
            server.note_erased(subject_ids, until_id)  # before anything else can be stored
        await self._db.run(
            """REPLACE INTO erasures (server_id, subject_id, cause, until_id)
               SELECT :server, value, :cause, :until FROM json_each(:ids)""",
            values,
        )
        if server:
            await self._servers.mark_erased(server, subject_ids, until_id)
        count = await self._delete("history", erasure) if cause == "channels" else 0
        count += await self._delete(cause, erasure)
        if until_id:
            await self._db.scrub()
        done = f"{IN_SERVER} AND subject_id {LISTED} AND cause = :cause AND until_id = :until"
        await self._db.run(f"DELETE FROM erasures WHERE {done}", values)
        return count

    async def _delete(self, cause: Cause, erasure: Erasure) -> int:
        count = 0
        for table in self.tables:
            how: How | None = getattr(table, cause)
            if isinstance(how, str):
                sql = f"DELETE FROM {table.name} WHERE {how} RETURNING 1"
                count += len(await self._db.run(sql, erasure.values))
            elif callable(how):
                count += await how(erasure)
        return count
