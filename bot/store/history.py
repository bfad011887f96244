"""What was said: each channel's messages, and each person's private conversation."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.access.labels import Provenance
from bot.access.rules import Place
from bot.llm.types import PastCall
from bot.store.database import Database
from bot.store.encoding import dump_provenance, dump_rounds, load_provenance

MAX_ENTRIES = 600

_COLUMNS = "id, speaker, text, attached, answer, rounds, provenance"
_HERE = "server_id = :server AND conversation_id = :conversation"


class Message(NamedTuple):
    id: int
    author_id: int
    speaker: str
    text: str
    slash: bool = False


@dataclass(frozen=True)
class Answer:
    text: str
    notes: list[str]
    rounds: list[list[PastCall]]
    provenance: Provenance
    attached: str = ""  # the text of the question's files


class StoredMessage(NamedTuple):
    """A stored message and its answer. `rounds` and `provenance` are as `encoding` wrote them."""

    id: int
    speaker: str
    text: str
    attached: str
    answer: str | None
    rounds: str
    provenance: str
    answered_privately: bool = False
    slash: bool = False


class PrivateAnswer(NamedTuple):
    author_id: int
    text: str
    notes: list[str]
    provenance: Provenance


def where(place: Place) -> dict[str, int]:
    return {"server": place.server_id, "conversation": place.conversation_id, "channel": place.channel_id}


class HistoryStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def add(self, place: Place, messages: Sequence[Message]) -> None:
        """A message that is stored already keeps its answer, and takes the new text."""
        location = (place.server_id, place.conversation_id, place.channel_id)
        await self._db.run(
            f"""INSERT INTO messages (server_id, conversation_id, channel_id, {", ".join(Message._fields)})
                VALUES {", ".join(["(?, ?, ?, ?, ?, ?, ?, ?)"] * len(messages))}
                ON CONFLICT DO UPDATE SET text = excluded.text""",
            [value for message in messages for value in (*location, *message)],
        )

    async def edit(self, place: Place, message_id: int, text: str, has_files: bool) -> None:
        change = "SET text = :text, attached = iif(:files, attached, '') WHERE id = :id"
        values = where(place) | {"id": message_id, "text": text, "files": has_files}
        # A thread has the id of the message that it grew from, and a copy of it.
        copies = "server_id = :server AND conversation_id IN (:conversation, :id)"
        await self._db.run(f"UPDATE messages {change} AND {copies}", values)
        await self._db.run(f"UPDATE private_turns {change}", values)

    async def answer(self, place: Place, question_id: int, answer: Answer) -> None:
        await self._db.run(
            f"""UPDATE messages SET answer = :answer, attached = :attached, rounds = :rounds,
                provenance = :provenance WHERE {_HERE} AND id = :id""",
            where(place) | _columns(answer) | {"id": question_id},
        )

    async def answer_privately(self, place: Place, question: Message, answer: Answer) -> None:
        """Keeps the question as it now reads in the channel, where it may have been edited meanwhile."""
        values = where(place) | question._asdict() | _columns(answer)
        await self._db.run(
            f"""REPLACE INTO private_turns VALUES (:id, :server, :conversation, :channel, :author_id,
               :speaker, coalesce((SELECT text FROM messages WHERE {_HERE} AND id = :id), :text),
               :attached, :answer, :notes, :rounds, :provenance)""",
            values,
        )
        await self._db.run(f"UPDATE messages SET answered_privately = 1 WHERE {_HERE} AND id = :id", values)

    async def of_channel(self, place: Place, first_id: int, before_id: int) -> list[StoredMessage]:
        """The newest entries from `first_id` on, oldest first."""
        rows = await self._db.run(
            f"""SELECT {_COLUMNS}, answered_privately, slash FROM messages
                WHERE {_HERE} AND id >= :first AND id < :before ORDER BY id DESC LIMIT {MAX_ENTRIES + 1}""",
            where(place) | {"first": first_id, "before": before_id},
        )
        return list(map(StoredMessage._make, reversed(rows)))

    async def of_person(self, server_id: int, author_id: int, first_id: int) -> list[StoredMessage]:
        rows = await self._db.run(
            f"""SELECT {_COLUMNS} FROM private_turns WHERE server_id = ? AND author_id = ? AND id >= ?
                ORDER BY id DESC LIMIT {MAX_ENTRIES + 1}""",
            (server_id, author_id, first_id),
        )
        return [StoredMessage(*row) for row in reversed(rows)]

    async def private_answer(self, server_id: int, question_id: int) -> PrivateAnswer | None:
        sql = "SELECT author_id, answer, notes, provenance FROM private_turns WHERE server_id = ? AND id = ?"
        for author_id, text, notes, provenance in await self._db.run(sql, (server_id, question_id)):
            return PrivateAnswer(author_id, text, json.loads(notes), load_provenance(provenance))
        return None

    async def search(
        self, place: Place, words: list[str], first_id: int, before_id: int, limit: int
    ) -> list[StoredMessage]:
        """Newest first. A scan, as an index of words would miss short Chinese ones and keep erased text."""
        patterns = {
            f"word{n}": "%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%" for n, word in enumerate(words)
        }
        matches = " AND ".join(
            rf"(text LIKE :{p} ESCAPE '\' OR answer LIKE :{p} ESCAPE '\')" for p in patterns
        )
        rows = await self._db.scan(
            f"""SELECT {_COLUMNS}, answered_privately, slash FROM messages
                WHERE {_HERE} AND id >= :first AND id < :before AND {matches}
                ORDER BY id DESC LIMIT :limit""",
            where(place) | patterns | {"first": first_id, "before": before_id, "limit": limit},
        )
        return list(map(StoredMessage._make, rows))


def _columns(answer: Answer) -> dict[str, str]:
    return {
        "answer": answer.text,
        "attached": answer.attached,
        "notes": json.dumps(answer.notes),
        "rounds": dump_rounds(answer.rounds),
        "provenance": dump_provenance(answer.provenance),
    }
