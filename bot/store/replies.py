"""The other messages that belong to a question: the bot's replies, and its earlier lines.

A question that was joined from several messages has the id of the last.
"""

import json
from functools import partial
from typing import NamedTuple

from bot.access.rules import Place
from bot.store.connection import Connection
from bot.store.history import where
from bot.store.records import (
    BY_AUTHOR,
    EXPIRED,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Erasure,
    Kept,
    Records,
    Table,
    named_values,
)

_HAS_REPLY = "SELECT 1 FROM replies WHERE question_id = ? AND failed = ? LIMIT 1"


class OpenReply(NamedTuple):
    """A reply that a crash would leave unfinished."""

    question_id: int
    conversation_id: int
    language: str
    ending: int | None


class Replies(Records):
    def tables(self) -> list[Table]:
        old = partial(self._delete_in_batches, "replies", EXPIRED)
        only_ids = Kept("it holds only the ids of messages")
        brief = Kept("it holds only ids, until the reply is whole")
        return [
            Table("replies", only_ids, IN_SERVER, age=old),
            Table("open_replies", brief, brief),
            Table(  # retention leaves these rows, because a fact or a reminder can outlive it
                "question_lines",
                person=BY_AUTHOR,
                server=IN_SERVER,
                channels=IN_CHANNELS,
                export=only_ids,
                messages=[f"DELETE FROM question_lines WHERE question_id {LISTED}"],
            ),
        ]

    async def add_lines(self, place: Place, author_id: int, question_id: int, line_ids: list[int]) -> None:
        await self._db.run(
            """REPLACE INTO question_lines
                   (id, question_id, server_id, conversation_id, channel_id, author_id)
               SELECT value, :question, :server, :conversation, :channel, :author FROM json_each(:ids)""",
            where(place) | {"question": question_id, "author": author_id, "ids": json.dumps(line_ids)},
        )

    async def lines_of(self, question_id: int) -> list[int]:
        """Returns the ids of its earlier lines, oldest first."""
        sql = "SELECT id FROM question_lines WHERE question_id = ? ORDER BY id"
        return [line_id for (line_id,) in await self._db.run(sql, (question_id,))]

    async def open(self, reply: OpenReply) -> None:
        await self._db.run(f"REPLACE INTO open_replies {named_values(reply._fields)}", reply._asdict())

    async def still_open(self) -> list[OpenReply]:
        rows = await self._db.run(f"SELECT {', '.join(OpenReply._fields)} FROM open_replies")
        return list(map(OpenReply._make, rows))

    async def close(self, question_id: int) -> None:
        await self._db.run("DELETE FROM open_replies WHERE question_id = ?", (question_id,))

    async def question_of(self, message_id: int) -> int:
        rows = await self._db.run("SELECT question_id FROM replies WHERE id = ?", (message_id,))
        return rows[0][0] if rows else 0

    async def messages_of(self, question_ids: list[int]) -> list[tuple[int, int]]:
        """Returns the ids of their replies and their earlier lines, each with its question's id."""
        sql = f"""SELECT id, question_id FROM replies WHERE question_id {LISTED}
                  UNION ALL SELECT id, question_id FROM question_lines WHERE question_id {LISTED}"""
        return await self._db.run(sql, {"ids": json.dumps(question_ids)})

    async def has_answer(self, question_id: int) -> bool:
        return bool(await self._db.run(_HAS_REPLY, (question_id, False)))

    async def has_failed(self, question_id: int) -> bool:
        return bool(await self._db.run(_HAS_REPLY, (question_id, True)))

    async def link(
        self, place: Place, question_id: int, message_ids: list[int], answered: bool = True
    ) -> None:
        await self._db.run(
            """REPLACE INTO replies (id, server_id, conversation_id, question_id, failed)
               SELECT value, ?, ?, ?, ? FROM json_each(?)""",
            (place.server_id, place.conversation_id, question_id, not answered, json.dumps(message_ids)),
        )


def questions_with_line(connection: Connection, deleted: Erasure) -> set[int]:
    """Returns the questions of which a deleted message was an earlier line."""
    sql = f"SELECT question_id FROM question_lines WHERE id {LISTED}"
    return {question_id for (question_id,) in connection.execute(sql, deleted.values).fetchall()}


def unlink(connection: Connection, deleted: Erasure) -> set[int]:
    """Forgets deleted replies, and returns their questions. A failed try leaves a later answer alone."""
    sql = f"DELETE FROM replies WHERE id {LISTED} RETURNING question_id, failed"
    return {
        question_id
        for question_id, failed in connection.execute(sql, deleted.values).fetchall()
        if not (failed and connection.execute(_HAS_REPLY, (question_id, False)).fetchall())
    }
