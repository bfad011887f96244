"""Every cause for erasing, carried out on each table as that table declares."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from bot.access.rules import Place
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import (
    CONVERSATION_TABLES,
    EXPIRED,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Erasure,
    ErasureCause,
    How,
    Kept,
    Table,
    named_values,
)
from bot.store.replies import questions_with_line, unlink
from bot.store.servers import Servers
from bot.store.spans import END

_ROWS = "(server_id, subject_id, cause, until_id) SELECT :server, value, :cause, :until FROM json_each(:ids)"
_END = (
    f"DELETE FROM erasures WHERE {IN_SERVER} AND subject_id {LISTED} AND cause = :cause AND until_id = :until"
)


class PastErasure(NamedTuple):
    """An erasure that has begun or ended, which a restore can repeat."""

    cause: ErasureCause
    server_id: int
    subject_id: int  # a person, a channel, a thread or the server
    until_id: int  # its moment; 0 for a deleted channel, where nothing can follow


class Eraser:
    """Erases rows. An erasure is noted first, so `not_erased` hides them at once and `resume` can end it.

    A method that returns a number returns how many rows went. Given `until_id`, a message id of this
    moment, it also marks what is older as erased, so that it is never fetched again, and scrubs the files.
    """

    def __init__(self, db: Database, servers: Servers) -> None:
        self._db = db
        self._servers = servers
        brief = Kept("it holds only ids, until the erasure is whole")
        lasting = Kept("it holds only ids, with which a restore repeats the erasure")
        of_person = f"{IN_SERVER} AND subject_id = :user AND cause = 'person'"
        self.tables = [
            Table("erasures", brief, brief),
            Table("past_erasures", lasting, lasting, export=of_person),
        ]

    async def messages(self, place: Place, message_ids: Collection[int]) -> None:
        """Erases deleted messages. A question takes its answer along; a reply leaves the question."""

        def erase(connection: Connection) -> None:
            deleted = Erasure(place.server_id, conversation_id=place.conversation_id, ids=message_ids)
            if joined := questions_with_line(connection, deleted):
                for sql in (sql for table in self.tables for sql in table.earlier_lines or table.messages):
                    connection.execute(sql, replace(deleted, ids=joined).values)
            if questions := unlink(connection, deleted):
                for sql in (sql for table in self.tables for sql in table.answers):
                    connection.execute(sql, replace(deleted, ids=questions).values)
            for sql in (sql for table in self.tables for sql in table.messages):
                connection.execute(sql, deleted.values)

        await self._db.transaction(erase)

    async def history_of(self, server_id: int, channel_ids: Collection[int], until_id: int = 0) -> int:
        """Erases what was said in these channels or threads, and in the threads in them."""
        return await self._erase("history", server_id, channel_ids, until_id)

    async def channels(self, server_id: int, channel_ids: Collection[int]) -> int:
        """Erases the history of deleted channels, and ends what was set up in them."""
        return await self._erase("channels", server_id, channel_ids, 0)

    async def person(self, server_id: int, user_id: int, until_id: int = 0) -> int:
        return await self._erase("person", server_id, [user_id], until_id)

    async def server(self, server_id: int, until_id: int = 0) -> int:
        return await self._erase("server", server_id, [server_id], until_id)

    async def older_than(self, server_id: int, message_id: int) -> int:
        return await self._delete("age", Erasure(server_id, before_id=message_id))

    async def count_history(self, server_id: int, channel_ids: Collection[int]) -> int:
        """Counts the messages and private answers that `history_of` would erase."""
        return await self._count(IN_CHANNELS, Erasure(server_id, ids=channel_ids))

    async def count_older(self, server_id: int, message_id: int) -> int:
        return await self._count(EXPIRED, Erasure(server_id, before_id=message_id))

    async def count_server(self, server_id: int) -> int:
        return await self._count(IN_SERVER, Erasure(server_id))

    async def resume(self) -> None:
        """Finishes what a process that was stopped had begun."""
        sql = """SELECT cause, server_id, json_group_array(subject_id), until_id FROM erasures
                 GROUP BY cause, server_id, until_id, iif(cause = 'person', subject_id, 0)"""
        for cause, server_id, subject_ids, until_id in await self._db.run(sql):
            await self._erase(cause, server_id, json.loads(subject_ids), until_id)

    async def past(self) -> set[PastErasure]:
        rows = await self._db.run(f"SELECT {', '.join(PastErasure._fields)} FROM past_erasures")
        return set(map(PastErasure._make, rows))

    async def repeat(self, past: PastErasure) -> int:
        """Carries out another database's erasure on what is as old. The caller sees to marks and traces."""
        await self._db.run(f"REPLACE INTO past_erasures {named_values(past._fields)}", past._asdict())
        erasure = _erasure(past.cause, past.server_id, [past.subject_id])
        return await self._delete(past.cause, replace(erasure, until_id=past.until_id or END))

    async def _count(self, condition: str, erasure: Erasure) -> int:
        counts = (f"(SELECT count(*) FROM {name} WHERE {condition})" for name in CONVERSATION_TABLES)
        ((count,),) = await self._db.scan(f"SELECT {' + '.join(counts)}", erasure.values, whole_table=True)
        return int(count)

    async def _erase(
        self, cause: ErasureCause, server_id: int, subject_ids: Collection[int], until_id: int
    ) -> int:
        erasure = _erasure(cause, server_id, subject_ids)
        noted = erasure.values | {"cause": cause, "until": until_id}

        def begin(connection: Connection) -> None:
            for table in ("erasures", "past_erasures"):
                connection.execute(f"REPLACE INTO {table} {_ROWS}", noted)

        server_to_mark = self._servers.known.get(server_id) if until_id else None
        if server_to_mark:
            server_to_mark.note_erased(subject_ids, until_id)  # before anything else can be stored
        await self._db.transaction(begin)
        if server_to_mark:
            await self._servers.mark_erased(server_to_mark, subject_ids, until_id)
        count = await self._delete(cause, erasure)
        if until_id:
            await self._db.scrub()
        await self._db.run(_END, noted)
        return count

    async def _delete(self, cause: ErasureCause, erasure: Erasure) -> int:
        count = await self._delete("history", erasure) if cause == "channels" else 0
        for table in self.tables:
            how: How | None = getattr(table, cause)
            if isinstance(how, str):
                is_old_enough = f"+{table.made_at} <= :until" if table.made_at else "true"
                sql = f"DELETE FROM {table.name} WHERE ({how}) AND {is_old_enough} RETURNING 1"
                count += len(await self._db.run(sql, erasure.values))
            elif callable(how):
                count += await how(erasure)
        return count


def _erasure(cause: ErasureCause, server_id: int, subject_ids: Collection[int]) -> Erasure:
    user_id = min(subject_ids) if cause == "person" else 0  # people are erased one at a time
    return Erasure(server_id, user_id, ids=subject_ids)
