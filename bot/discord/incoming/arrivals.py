"""Stores new messages. Those that come close together share one write, which halves their cost."""

import asyncio
from collections.abc import Collection

from bot.background import spawn
from bot.discord.incoming.hearing import Hearing
from bot.logs import incident
from bot.store.channel_history import Arrival, ChannelHistory
from bot.store.connection import StorageError

WRITE_EVERY_S = 0.01


class Arrivals:
    def __init__(self, history: ChannelHistory, hearing: Hearing) -> None:
        self._history = history
        self._hearing = hearing
        self._unwritten: dict[int, Arrival] = {}
        self._writer: asyncio.Task[None] | None = None

    def add(self, arrival: Arrival) -> None:
        self._unwritten[arrival.message.id] = arrival
        if not self._writer or self._writer.done():
            self._writer = spawn(self._write_while_they_come())

    def edit(self, message_id: int, text: str) -> None:
        if arrival := self._unwritten.get(message_id):
            self._unwritten[message_id] = arrival._replace(message=arrival.message._replace(text=text))

    def drop(self, message_ids: Collection[int]) -> None:
        for message_id in message_ids:
            self._unwritten.pop(message_id, None)

    async def write(self, *more: Arrival) -> None:
        """Writes all that waits, at once. What cannot be written, as on a full disk, counts as missed."""
        arrivals, self._unwritten = [*self._unwritten.values(), *more], {}
        try:
            await self._history.add(arrivals)
        except StorageError as error:
            incident(error, trace=False)
            for _, place, message in arrivals:
                self._hearing.start_over(place.conversation_id, message.id)

    async def _write_while_they_come(self) -> None:
        while self._unwritten:
            await self.write()
            await asyncio.sleep(WRITE_EVERY_S)
