"""Each person's private conversation, in a table that no search and no public prompt touches."""

import json
from functools import partial
from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import Label, person_lock
from bot.access.rules import Place
from bot.store.encoding import load_label
from bot.store.history import HERE, MAX_MESSAGES, Answer, Button, Message, StoredMessage, where
from bot.store.records import IN_CHANNELS, IN_SERVER, LISTED, Records, Table


class PrivateAnswer(NamedTuple):
    """What `Show answer` shows."""

    text: str
    notes: list[str]
    buttons: list[Button]


class PrivateHistory(Records):
    def tables(self) -> list[Table]:
        erase = partial(self._delete_in_batches, "private_turns")
        listed = [f"DELETE FROM private_turns WHERE id {LISTED}"]
        turns = Table(
            "private_turns",
            person=partial(erase, f"{IN_SERVER} AND author_id = :user"),
            server=partial(erase, IN_SERVER),
            history=partial(erase, IN_CHANNELS),
            age=partial(erase, f"{IN_SERVER} AND id < :before"),
            messages=listed,
            answers=listed,
        )
        return [turns]

    async def add(self, place: Place, question: Message, answer: Answer) -> None:
        """Keeps the question as it now reads in the channel, where it may have been edited meanwhile."""
        values = where(place) | question._asdict() | answer.columns()
        values |= {"shown": answer.shown, "buttons": json.dumps(answer.buttons)}
        await self._db.run(
            f"""REPLACE INTO private_turns (id, server_id, conversation_id, channel_id, author_id, speaker,
                    text, attached, answer, notes, rounds, label, shown, buttons)
                VALUES (:id, :server, :conversation, :channel, :author_id, :speaker,
                    coalesce((SELECT text FROM messages WHERE {HERE} AND id = :id), :text),
                    :attached, :answer, :notes, :rounds, :label, :shown, :buttons)""",
            values,
        )
        await self._db.run(f"UPDATE messages SET answered_privately = 1 WHERE {HERE} AND id = :id", values)

    async def newest(self, server_id: int, author_id: int, first_id: int) -> list[Labelled[StoredMessage]]:
        """From `first_id` on, oldest first."""
        rows = await self._db.run(
            f"""SELECT label, id, speaker, text, attached, answer, rounds FROM private_turns
                WHERE server_id = ? AND author_id = ? AND id >= ?
                ORDER BY id DESC LIMIT {MAX_MESSAGES + 1}""",
            (server_id, author_id, first_id),
        )
        return [Labelled(StoredMessage(*turn), _label(label, author_id)) for label, *turn in reversed(rows)]

    async def answer(self, server_id: int, question_id: int) -> Labelled[PrivateAnswer] | None:
        rows = await self._db.run(
            """SELECT author_id, coalesce(shown, answer), notes, buttons, label FROM private_turns
               WHERE server_id = ? AND id = ?""",
            (server_id, question_id),
        )
        for author_id, text, notes, buttons, label in rows:
            answer = PrivateAnswer(text, json.loads(notes), list(map(Button._make, json.loads(buttons))))
            return Labelled(answer, _label(label, author_id))
        return None


def _label(column: str, author_id: int) -> Label:
    return load_label(column) | Label.of(person_lock(author_id))
