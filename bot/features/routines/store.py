"""Reminders that have not been delivered yet."""

import asyncio
import time
from typing import NamedTuple

from bot.access.labels import Provenance
from bot.access.rules import Place
from bot.store.database import Database, Parameters
from bot.store.encoding import dump_provenance, load_provenance


class Reminder(NamedTuple):
    id: int
    place: Place
    author_id: int
    due: int
    text: str
    language: str
    private: bool
    provenance: Provenance
    first_tried: int | None


class Reminders:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.added = asyncio.Event()

    async def add(
        self,
        place: Place,
        author_id: int,
        due: int,
        text: str,
        language: str,
        private: bool,
        held: Provenance,
    ) -> int:
        location = (place.server_id, place.conversation_id, place.channel_id)
        rows = await self._db.run(
            "INSERT INTO reminders VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL) RETURNING id",
            (*location, author_id, due, text, language, private, dump_provenance(held)),
        )
        self.added.set()
        return int(rows[0][0])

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
        rows = await self._db.run(f"SELECT * FROM reminders WHERE {condition} ORDER BY due, id", values)
        return [
            Reminder._make((key, Place(server, conversation, channel), *plain, load_provenance(held), tried))
            for key, server, conversation, channel, *plain, held, tried in rows
        ]
