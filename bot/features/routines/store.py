"""Reminders that have not been delivered yet."""

import asyncio
import time
from typing import NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.rules import Place
from bot.store.connection import Parameters
from bot.store.database import Database
from bot.store.encoding import dump_label, load_label
from bot.store.records import IN_CHANNELS, IN_SERVER, Records, Table


class Reminder(NamedTuple):
    id: int
    place: Place
    author_id: int
    due: int
    text: Labelled[str]
    language: str
    first_tried: int | None

    @property
    def private(self) -> bool:
        return self.text.label.owner_id is not None


class Reminders(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.added = asyncio.Event()

    def tables(self) -> list[Table]:
        return [Table("reminders", f"{IN_SERVER} AND author_id = :user", IN_SERVER, channels=IN_CHANNELS)]

    async def add(
        self, place: Place, author_id: int, due: int, text: str, language: str, label: Label
    ) -> int:
        row = {
            "server_id": place.server_id,
            "conversation_id": place.conversation_id,
            "channel_id": place.channel_id,
            "author_id": author_id,
            "due": due,
            "text": text,
            "language": language,
            "private": label.owner_id is not None,
            "label": dump_label(label),
        }
        reminder_id = await self._db.insert("reminders", row)
        self.added.set()
        return reminder_id

    async def of(self, server_id: int, author_id: int) -> list[Reminder]:
        return await self._select("server_id = ? AND author_id = ?", (server_id, author_id))

    async def due_by(self, unix_time: float) -> list[Reminder]:
        return await self._select("due <= ?", (unix_time,))

    async def begin_delivery(self, reminder_id: int) -> bool:
        """False if it was cancelled meanwhile."""
        sql = "UPDATE reminders SET first_tried = coalesce(first_tried, ?) WHERE id = ? RETURNING 1"
        return bool(await self._db.run(sql, (int(time.time()), reminder_id)))

    async def remove(self, reminder_id: int, author_id: int) -> None:
        await self._db.run("DELETE FROM reminders WHERE id = ? AND author_id = ?", (reminder_id, author_id))

    async def _select(self, condition: str, values: Parameters) -> list[Reminder]:
        rows = await self._db.run(
            f"""SELECT id, author_id, due, text, language, first_tried, private, label,
                server_id, conversation_id, channel_id FROM reminders WHERE {condition} ORDER BY due, id""",
            values,
        )
        reminders = []
        for key, author_id, due, text, language, first_tried, private, column, *place in rows:
            label = load_label(column) | (Label.of(person_lock(author_id)) if private else PLAIN)
            reminders.append(
                Reminder(key, Place(*place), author_id, due, Labelled(text, label), language, first_tried)
            )
        return reminders
