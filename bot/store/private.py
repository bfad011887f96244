"""Each person's private conversation, in a table that no search and no public prompt touches."""

import json
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import Label, person_lock
from bot.access.rules import Place
from bot.store.connection import StorageError
from bot.store.database import Database
from bot.store.encoding import load_label, load_rounds
from bot.store.history import HERE, MAX_MESSAGES, Answer, Button, Message, Origin, StoredMessage, where
from bot.store.records import (
    BY_AUTHOR,
    EXPIRED,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    OWN_WORDS,
    Erasure,
    Records,
    Table,
    not_erased,
)
from tools import File

MAX_UNSAVED = 20


class _Unsaved(NamedTuple):
    place: Place
    answer: Labelled[Answer]
    message_ids: set[int]  # it goes when one of them is deleted


class PrivateHistory(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        # Answers that a full disk refused, by question. They may be the only word of a change that was made.
        self._unsaved: dict[int, _Unsaved] = {}

    def tables(self) -> list[Table]:
        listed = [f"DELETE FROM private_turns WHERE id {LISTED}"]
        turns = Table(
            "private_turns",
            person=self._erase_person,
            server=partial(self._erase, IN_SERVER),
            history=partial(self._erase, IN_CHANNELS),
            age=partial(self._erase, EXPIRED),
            messages=listed,
            answers=listed,
            export=BY_AUTHOR,
            json_columns=["notes", "rounds", "buttons", "files"],
            own=OWN_WORDS,
            made_at="id",
        )
        return [turns]

    async def add(self, place: Place, question: Message, answer: Answer) -> None:
        """Keeps the question as it now reads in the channel, where it may have been edited meanwhile."""
        files = [(file.name, b64encode(file.data).decode()) for file in answer.files]
        values = where(place) | question._asdict() | answer.columns()
        values |= {"shown": answer.shown, "buttons": json.dumps(answer.buttons), "files": json.dumps(files)}
        self.drop_unsaved([question.id])
        try:
            await self._db.run(
                f"""REPLACE INTO private_turns (id, server_id, conversation_id, channel_id, author_id,
                        speaker, text, attached, answer, notes, rounds, label, shown, buttons, files, slash)
                    VALUES (:id, :server, :conversation, :channel, :author_id, :speaker,
                        coalesce((SELECT text FROM messages WHERE {HERE} AND id = :id), :text),
                        :attached, :answer, :notes, :rounds, :label, :shown, :buttons, :files, :slash)""",
                values,
            )
        except StorageError:
            unsaved = replace(answer, notes=list(answer.notes), attached="", saved=False)
            label = answer.label | Label.of(person_lock(question.author_id))
            self._unsaved[question.id] = _Unsaved(place, Labelled(unsaved, label), {question.id})
            self.drop_unsaved(list(self._unsaved)[:-MAX_UNSAVED])
            raise
        await self._db.run(f"UPDATE messages SET answered_privately = 1 WHERE {HERE} AND id = :id", values)

    async def newest(self, server_id: int, author_id: int, first_id: int) -> list[Labelled[StoredMessage]]:
        """Returns their newest turns from `first_id` on, oldest first."""
        rows = await self._db.run(
            f"""SELECT label, id, speaker, text, attached, answer, rounds FROM private_turns
                WHERE server_id = ? AND author_id = ? AND id >= ? AND {not_erased("private_turns")}
                ORDER BY id DESC LIMIT {MAX_MESSAGES + 1}""",
            (server_id, author_id, first_id),
        )
        turns = (
            StoredMessage(*turn)._replace(author_id=author_id, label=_label(label, author_id))
            for label, *turn in reversed(rows)
        )
        return [Labelled(turn, turn.label) for turn in turns]

    async def origins(self, server_id: int, author_id: int, first_id: int) -> list[Origin]:
        """Returns where the turns that `newest` gives were asked, newest first."""
        rows = await self._db.run(
            f"""SELECT conversation_id, channel_id, id, slash OR speaker = '' FROM private_turns
                WHERE server_id = ? AND author_id = ? AND id >= ?
                ORDER BY id DESC LIMIT {MAX_MESSAGES + 1}""",
            (server_id, author_id, first_id),
        )
        return [Origin(Place(server_id, *place), turn_id, slash) for *place, turn_id, slash in rows]

    async def newest_dms(self, most: int) -> list[int]:
        """Returns the ids of the DM channels that were used last."""
        sql = """SELECT conversation_id FROM private_turns WHERE NOT channel_id
                 GROUP BY conversation_id ORDER BY max(id) DESC LIMIT ?"""
        return [row[0] for row in await self._db.scan(sql, (most,))]

    async def answer(self, server_id: int, question_id: int) -> Labelled[Answer] | None:
        if (unsaved := self._unsaved.get(question_id)) and unsaved.place.server_id == server_id:
            return unsaved.answer
        rows = await self._db.run(
            f"""SELECT author_id, answer, shown, notes, buttons, files, rounds, label
                FROM private_turns WHERE server_id = ? AND id = ? AND {not_erased("private_turns")}""",
            (server_id, question_id),
        )
        for author_id, text, shown, notes, buttons, files, rounds, label in rows:
            answer = Answer(
                text,
                json.loads(notes),
                load_rounds(rounds),
                _label(label, author_id),
                shown=shown,
                buttons=list(map(Button._make, json.loads(buttons))),
                files=[File(name, b64decode(data)) for name, data in json.loads(files)],
            )
            return Labelled(answer, answer.label)
        return None

    def link_unsaved(self, question_id: int, message_ids: Iterable[int]) -> None:
        """Notes the question's earlier lines and its reply, which a full disk cannot hold either."""
        if unsaved := self._unsaved.get(question_id):
            unsaved.message_ids.update(message_ids)

    def drop_unsaved(self, message_ids: Collection[int]) -> None:
        self._unsaved = {
            key: one for key, one in self._unsaved.items() if one.message_ids.isdisjoint(message_ids)
        }

    async def _erase_person(self, erasure: Erasure) -> int:
        """Also takes their mention out of the notes under others' answers, such as a source's editor."""
        mention = "'<@' || :user || '>'"
        find = f"SELECT id FROM private_turns WHERE {IN_SERVER} AND id <= :until AND instr(notes, {mention})"
        if rows := await self._db.scan(find, erasure.values, whole_table=True):
            sql = f"UPDATE private_turns SET notes = replace(notes, {mention}, '…') WHERE id {LISTED}"
            await self._db.run(sql, erasure.values | {"ids": json.dumps([row[0] for row in rows])})
        return await self._erase(BY_AUTHOR, erasure)

    async def _erase(self, condition: str, erasure: Erasure) -> int:
        subjects = {erasure.user_id, *erasure.ids} - {0}
        for question_id, (place, answer, _) in list(self._unsaved.items()):
            its = {place.server_id, place.channel_id, place.conversation_id, answer.label.owner_id}
            if subjects & its or question_id < erasure.before_id:
                del self._unsaved[question_id]
        return await self._delete_in_batches("private_turns", condition, erasure)


def _label(column: str, author_id: int) -> Label:
    return load_label(column) | Label.of(person_lock(author_id))
