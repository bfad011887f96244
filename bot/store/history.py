"""What each channel can read: its messages, and the public answers to them."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.llm.types import PastCall
from bot.store.connection import Row
from bot.store.encoding import dump_label, dump_rounds, load_label
from bot.store.records import IN_CHANNELS, IN_SERVER, LISTED, Erasure, Records, Table
from tools import File

MAX_MESSAGES = 600  # in one prompt

HERE = "server_id = :server AND conversation_id = :conversation"


class Message(NamedTuple):
    """What someone said."""

    id: int
    author_id: int
    speaker: str
    text: str
    slash: bool = False


class Button(NamedTuple):
    """One that a feature puts under an answer."""

    label: str
    action: str
    argument: str


@dataclass(frozen=True)
class Answer:
    """What is kept of a turn."""

    text: str
    notes: list[str]
    rounds: list[list[PastCall]]
    label: Label
    attached: str = ""  # the text of the question's files
    shown: str | None = None  # what people see, where that is not the text that later prompts get
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()

    def columns(self) -> dict[str, str]:
        return {
            "answer": self.text,
            "attached": self.attached,
            "notes": json.dumps(self.notes),
            "rounds": dump_rounds(self.rounds),
            "label": dump_label(self.label),
        }


class StoredMessage(NamedTuple):
    """A message and its answer. `rounds` is as `encoding` wrote it."""

    id: int
    speaker: str
    text: str
    attached: str
    answer: str | None
    rounds: str
    answered_privately: bool = False
    slash: bool = False


def where(place: Place) -> dict[str, int]:
    return {"server": place.server_id, "conversation": place.conversation_id, "channel": place.channel_id}


_SPAN = f"{HERE} AND id >= :first AND id < :before"
_SELECT = f"SELECT label, {', '.join(StoredMessage._fields)} FROM messages"


class ChannelHistory(Records):
    def tables(self) -> list[Table]:
        listed = f"{HERE} AND id {LISTED}"
        messages = Table(
            "messages",
            person=partial(self._erase, f"{IN_SERVER} AND author_id = :user"),
            server=partial(self._erase, IN_SERVER),
            history=partial(self._erase, IN_CHANNELS),
            age=partial(self._erase, f"{IN_SERVER} AND id < :before"),
            messages=[
                f"DELETE FROM messages WHERE {listed}",
                # A thread has the id of the message that it grew from, and a copy of it.
                f"DELETE FROM messages WHERE {IN_SERVER} AND conversation_id {LISTED} AND id {LISTED}",
            ],
            answers=[
                f"DELETE FROM messages WHERE {listed} AND slash",  # only its answer showed the question
                f"UPDATE messages SET answer = NULL, rounds = '', label = '' WHERE {listed}",
            ],
        )
        return [messages]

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
        """Posting an answer releases its locks: it has the channel's instead."""
        await self._db.run(
            f"""UPDATE messages SET answer = :answer, attached = :attached, rounds = :rounds,
                label = :label WHERE {HERE} AND id = :id""",
            where(place)
            | answer.columns()
            | {"id": question_id, "label": dump_label(answer.label.released())},
        )

    async def newest(self, place: Place, first_id: int, before_id: int) -> Labelled[list[StoredMessage]]:
        """From `first_id` on, oldest first."""
        rows = await self._db.run(
            f"{_SELECT} WHERE {_SPAN} ORDER BY id DESC LIMIT {MAX_MESSAGES + 1}",
            where(place) | {"first": first_id, "before": before_id},
        )
        return _labelled(place, rows[::-1])

    async def search(
        self, place: Place, words: list[str], first_id: int, before_id: int, limit: int
    ) -> Labelled[list[StoredMessage]]:
        """Newest first. A scan, as an index of words would miss short Chinese ones and keep erased text."""
        patterns = {
            f"word{n}": "%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%" for n, word in enumerate(words)
        }
        matches = " AND ".join(
            rf"(text LIKE :{p} ESCAPE '\' OR answer LIKE :{p} ESCAPE '\')" for p in patterns
        )
        rows = await self._db.scan(
            f"{_SELECT} WHERE {_SPAN} AND {matches} ORDER BY id DESC LIMIT :limit",
            where(place) | patterns | {"first": first_id, "before": before_id, "limit": limit},
        )
        return _labelled(place, rows)

    async def ids_between(self, place: Place, first_id: int, before_id: int) -> set[int]:
        """Of the stored messages and replies that Discord should list in this place."""
        rows = await self._db.scan(
            f"""SELECT id FROM messages WHERE {_SPAN} AND NOT slash AND id != conversation_id
                UNION SELECT id FROM replies WHERE {_SPAN}""",
            where(place) | {"first": first_id, "before": before_id},
        )
        return {row[0] for row in rows}

    async def channel_ids(self, server_id: int) -> Collection[int]:
        """Where anything was said that is still stored."""
        tables = ("messages", "private_turns")
        sql = " UNION ".join(f"SELECT channel_id FROM {table} WHERE {IN_SERVER}" for table in tables)
        return {row[0] for row in await self._db.scan(sql, {"server": server_id})} - {0}

    async def _erase(self, condition: str, erasure: Erasure) -> int:
        await self._db.run("SELECT 1")  # so that the scan sees every write that was asked for before this
        count, sql = 0, f"SELECT DISTINCT conversation_id FROM messages WHERE {condition}"
        for (conversation_id,) in await self._db.scan(sql, erasure.values):
            narrowed = f"conversation_id = {conversation_id:d} AND {condition}"
            count += await self._delete_in_batches("messages", narrowed, erasure)
        return count


def _labelled(place: Place, rows: list[Row]) -> Labelled[list[StoredMessage]]:
    label = Label.of(channel_lock(place)) if rows else Label()
    for column in {row[0] for row in rows}:
        label |= load_label(column)
    return Labelled([StoredMessage._make(row[1:]) for row in rows], label)
