"""The earlier lines of each question that was joined from several messages. Its last line gives it its id."""

import json
from collections.abc import Collection

from bot.access.rules import Place
from bot.store.connection import Connection
from bot.store.history import where
from bot.store.records import BY_AUTHOR, IN_CHANNELS, IN_SERVER, LISTED, Erasure, Kept, Records, Table


class QuestionLines(Records):
    def tables(self) -> list[Table]:
        # Retention leaves these rows, because a fact or a reminder can outlive it.
        lines = Table(
            "question_lines",
            person=BY_AUTHOR,
            server=IN_SERVER,
            channels=IN_CHANNELS,
            export=Kept("it holds only the ids of messages"),
            messages=[f"DELETE FROM question_lines WHERE question_id {LISTED}"],
        )
        return [lines]

    async def add(self, place: Place, author_id: int, question_id: int, line_ids: list[int]) -> None:
        await self._db.run(
            """REPLACE INTO question_lines
                   (id, question_id, server_id, conversation_id, channel_id, author_id)
               SELECT value, :question, :server, :conversation, :channel, :author FROM json_each(:ids)""",
            where(place) | {"question": question_id, "author": author_id, "ids": json.dumps(line_ids)},
        )

    async def of(self, question_ids: Collection[int]) -> list[tuple[int, int]]:
        """Returns the id of each earlier line of these questions, oldest first, with its question's id."""
        sql = f"SELECT id, question_id FROM question_lines WHERE question_id {LISTED} ORDER BY id"
        return await self._db.run(sql, {"ids": json.dumps(list(question_ids))})


def questions_with_line(connection: Connection, deleted: Erasure) -> set[int]:
    """Returns the questions of which a deleted message was an earlier line."""
    sql = f"SELECT question_id FROM question_lines WHERE id {LISTED}"
    return {question_id for (question_id,) in connection.execute(sql, deleted.values).fetchall()}
