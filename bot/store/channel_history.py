"""What each channel can read: its messages, and the public answers to them."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.recent import Recent
from bot.store.connection import Connection, Row
from bot.store.database import Database
from bot.store.edits import files_left, lost_words
from bot.store.encoding import dump_label, load_label
from bot.store.history import HERE, MAX_MESSAGES, Answer, Message, Origin, StoredMessage, where
from bot.store.records import (
    BATCH,
    BY_AUTHOR,
    EXPIRED,
    IN_SERVER,
    LISTED,
    OWN_WORDS,
    Erasure,
    Exported,
    Records,
    Table,
    as_values,
    not_erased,
)
from bot.store.servers import Server
from bot.store.spans import END

MAX_EDITS_REMEMBERED = 1000
# The speaker of a private thread's title, which is stored as its first post. No name has this form.
THREAD_TITLE = "[Thread title]"


class Arrival(NamedTuple):
    """A message that is yet to be stored."""

    server: Server
    place: Place
    message: Message


def kept_from(server: Server, place: Place) -> int:
    """Returns the first id that may be kept. Earlier messages of this place have expired or were erased."""
    marks = (server.erased_until.get(scope, 0) for scope in (place.conversation_id, *place.scopes))
    return max(server.retained_from, *marks) + 1


def containing(word: str) -> str:
    """Builds a pattern for LIKE, with a backslash as ESCAPE."""
    return "%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%"


def holds(parameter: str) -> str:
    """Builds the condition that a message or its answer fits the pattern in that parameter."""
    return rf"(text LIKE :{parameter} ESCAPE '\' OR answer LIKE :{parameter} ESCAPE '\')"


_SPAN = f"{HERE} AND id >= :first AND id < :before"
_SELECT = f"SELECT {', '.join(StoredMessage._fields)} FROM messages WHERE {not_erased('messages')}"
_INSERT = f"INSERT INTO messages (server_id, conversation_id, channel_id, {', '.join(Message._fields)})"
# A thread has the id of the message that it grew from, and a copy of it.
_COPIES = f"{IN_SERVER} AND id = conversation_id AND conversation_id"
# These step from one conversation to the next, so that they read no more than a row of each.
_CONVERSATIONS = f"""WITH RECURSIVE found (id) AS (
        SELECT min(conversation_id) FROM messages WHERE {IN_SERVER}
        UNION ALL SELECT (
            SELECT min(conversation_id) FROM messages WHERE {IN_SERVER} AND conversation_id > found.id
        ) FROM found WHERE id NOT NULL
    )"""
_WITH_THREADS = f"""SELECT value FROM json_each(:ids)
    UNION SELECT conversation_id FROM messages INDEXED BY messages_in_threads
    WHERE {IN_SERVER} AND channel_id {LISTED} AND channel_id != conversation_id"""


class ChannelHistory(Records):
    """Stores the channels' messages. Reads leave out what is marked as erased, even before it is deleted."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._edits: Recent[str] = Recent(MAX_EDITS_REMEMBERED)  # for turns that are still running

    def tables(self) -> list[Table]:
        listed = f"{HERE} AND id {LISTED}"
        everywhere = f"{_CONVERSATIONS} SELECT id FROM found WHERE id NOT NULL"
        copied_answers = (
            f"DELETE FROM messages WHERE {_COPIES} IN (SELECT id FROM replies WHERE question_id {LISTED})"
        )
        answers = [
            f"DELETE FROM messages WHERE {listed} AND slash",  # only its answer showed the question
            f"""UPDATE messages SET answer = NULL, rounds = '', label = '', answered_privately = 0
                WHERE {listed}""",
            copied_answers,
        ]
        messages = Table(
            "messages",
            person=partial(self._erase, everywhere, BY_AUTHOR),
            server=partial(self._erase, everywhere, IN_SERVER),
            history=partial(self._erase, _WITH_THREADS, IN_SERVER),
            age=partial(self._erase, everywhere, EXPIRED),
            messages=[
                f"DELETE FROM messages WHERE {listed}",
                f"DELETE FROM messages WHERE {_COPIES} {LISTED}",
                copied_answers,
            ],
            answers=answers,
            earlier_lines=answers,  # the last line stays as a message
            export=BY_AUTHOR,
            json_columns=["rounds"],
            own=OWN_WORDS,
            locks=_lock_of_its_channel,
            made_at="id",
        )
        return [messages]

    async def add(self, arrivals: Iterable[Arrival]) -> None:
        """Stores the messages that may be kept. One that is there keeps its answer, and takes the text."""
        rows = [
            (place.server_id, place.conversation_id, place.channel_id, *message)
            for server, place, message in arrivals
            if server.records(place)
            and message.id >= kept_from(server, place)
            and message.id > server.erased_until.get(message.author_id, 0)
        ]
        for start in range(0, len(rows), BATCH):
            values, parameters = as_values(rows[start : start + BATCH])
            change = "SET text = excluded.text WHERE text != excluded.text"
            await self._db.run(f"{_INSERT} {values} ON CONFLICT DO UPDATE {change}", parameters)

    async def edit(self, place: Place, message_id: int, text: str) -> None:
        """Changes a message's text in the channel, in a thread's copy, and in a private conversation."""
        self._edits.put(message_id, text)
        values = where(place) | {"id": message_id, "text": text}
        homes = [
            ("messages", f"{HERE} AND id = :id"),
            ("messages", f"{_COPIES} = :id"),
            ("private_turns", "id = :id"),
        ]

        def change(connection: Connection) -> None:
            for table, condition in homes:
                sql = f"SELECT text, attached, rounds FROM {table} WHERE {condition} AND text != :text"
                for old, attached, rounds in connection.execute(sql, values).fetchall():
                    left = {
                        "attached": files_left(attached, old, text),
                        "rounds": "" if lost_words(old, text) else rounds,
                    }
                    changes = "text = :text, attached = :attached, rounds = :rounds"
                    connection.execute(f"UPDATE {table} SET {changes} WHERE {condition}", values | left)

        await self._db.transaction(change)

    def as_edited(self, question: Message, answer: Answer) -> tuple[Message, Answer]:
        """Returns a turn, less what was edited out of its question while it ran."""
        old, new = question.text, self._edits.pop(question.id, None)
        if new is None:
            return question, answer
        rounds = [] if lost_words(old, new) else answer.rounds
        attached = files_left(answer.attached, old, new)
        return question._replace(text=new), replace(answer, attached=attached, rounds=rounds)

    async def answer(self, place: Place, question_id: int, answer: Answer) -> None:
        """Stores a public answer. Posting it releases its locks: it has the channel's instead."""
        label = answer.label.released()
        label = replace(label, restricted=label.restricted - {channel_lock(place)})
        await self._db.run(
            f"""UPDATE messages SET answer = :answer, attached = :attached, rounds = :rounds,
                label = :label, answered_privately = 0 WHERE {HERE} AND id = :id""",
            where(place) | answer.columns() | {"id": question_id, "label": dump_label(label)},
        )

    async def newest(
        self, server: Server, place: Place, first_id: int, before_id: int
    ) -> Labelled[list[StoredMessage]]:
        """Returns the newest messages of a span that is known to be true, oldest first."""
        rows = await self._db.run(
            f"{_SELECT} AND {_SPAN} ORDER BY id DESC LIMIT {MAX_MESSAGES + 1}",
            where(place) | {"first": max(first_id, kept_from(server, place)), "before": before_id},
        )
        return _labelled(server, place, rows[::-1])

    async def listed(
        self, server: Server, place: Place, message_ids: Collection[int]
    ) -> Labelled[list[StoredMessage]]:
        """Returns those of these messages that are stored, oldest first. They must be known to be true."""
        values = where(place) | {"ids": json.dumps(list(message_ids))}
        rows = await self._db.run(f"{_SELECT} AND {HERE} AND id {LISTED} ORDER BY id", values)
        return _labelled(server, place, rows)

    async def origins(self, place: Place, message_ids: Sequence[int]) -> list[Origin]:
        """Returns the origins of those of these messages that are stored, in the order given."""
        values = where(place) | {"ids": json.dumps(message_ids)}
        slash: dict[int, bool] = dict(
            await self._db.run(f"SELECT id, slash FROM messages WHERE {HERE} AND id {LISTED}", values)
        )
        return [Origin(place, one, slash[one]) for one in message_ids if one in slash]

    async def ids(self, place: Place, first_id: int, before_id: int, limit: int) -> list[int]:
        """Returns the oldest ids in a span."""
        rows = await self._db.run(
            f"SELECT id FROM messages WHERE {_SPAN} ORDER BY id LIMIT :limit",
            where(place) | {"first": first_id, "before": before_id, "limit": limit},
        )
        return [row[0] for row in rows]

    async def ids_containing(
        self, place: Place, words: list[str], first_id: int, before_id: int, limit: int
    ) -> list[int]:
        """Finds messages, newest first. It scans, so that it finds any part of a word, and signs too."""
        patterns = {f"word{number}": containing(word) for number, word in enumerate(words)}
        matches = " AND ".join(map(holds, patterns))
        rows = await self._db.scan(
            f"SELECT id FROM messages WHERE {_SPAN} AND {matches} ORDER BY id DESC LIMIT :limit",
            where(place) | patterns | {"first": first_id, "before": before_id, "limit": limit},
        )
        return [row[0] for row in rows]

    async def posts_between(
        self, place: Place, first_id: int, before_id: int
    ) -> list[tuple[int, str | None]]:
        """Returns the id and text of all stored messages that Discord should list. Some have only an id."""
        return await self._db.scan(
            f"""SELECT id, text FROM messages WHERE {_SPAN} AND NOT slash AND id != conversation_id
                UNION ALL SELECT id, text FROM private_turns WHERE {_SPAN} AND NOT slash AND speaker != ''
                UNION ALL SELECT id, NULL FROM replies WHERE {_SPAN}
                UNION ALL SELECT id, NULL FROM question_lines WHERE {_SPAN}""",
            where(place) | {"first": first_id, "before": before_id},
        )

    async def channel_ids(self, server_id: int) -> Collection[int]:
        """Returns the channels in which anything was said that is still stored."""
        rows = await self._db.scan(
            f"""{_CONVERSATIONS} SELECT (
                    SELECT channel_id FROM messages WHERE {IN_SERVER} AND conversation_id = found.id
                ) FROM found UNION SELECT channel_id FROM private_turns WHERE {IN_SERVER}""",
            {"server": server_id},
        )
        return {row[0] for row in rows if row[0]}

    async def _erase(self, conversations: str, condition: str, erasure: Erasure) -> int:
        await self._db.wait_for_writes()
        holds_any = f"SELECT 1 FROM messages WHERE conversation_id = listed.conversation AND {condition}"
        sql = f"""WITH listed (conversation) AS ({conversations})
                  SELECT conversation FROM listed WHERE EXISTS ({holds_any})"""
        count = 0
        for (conversation_id,) in await self._db.scan(sql, erasure.values, whole_table=True):
            narrowed = f"conversation_id = {conversation_id:d} AND {condition}"
            count += await self._delete_in_batches("messages", narrowed, erasure)
        return count


def _lock_of_its_channel(row: Exported) -> Label:
    """Gives the lock on a stored message. Its row does not say if a thread is private, so assume that."""
    in_thread = row["conversation_id"] != row["channel_id"]
    place = Place(row["server_id"], row["conversation_id"], row["channel_id"], private_thread=in_thread)
    return Label.of(channel_lock(place))


def _labelled(server: Server, place: Place, rows: list[Row]) -> Labelled[list[StoredMessage]]:
    first_id = kept_from(server, place) if server.records(place) else END
    label, messages, erased = Label(), [], server.erased_until
    for *columns, of_answer in rows:
        message = StoredMessage._make([*columns, load_label(of_answer)])
        if message.id >= first_id and message.id > erased.get(message.author_id, 0):
            messages.append(message)
            if of_answer:
                label |= message.label.passed_on()
    return Labelled(messages, label | Label.of(channel_lock(place)) if messages else label)
