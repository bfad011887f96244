"""A connection that never holds up the event loop."""

from collections.abc import Callable
from typing import TypeVar

import aiosqlite

from bot.store.connection import Connection, Parameters, Row

T = TypeVar("T")


class Worker(aiosqlite.Connection):
    """A connection on a thread of its own. Work is done even if whoever asked for it is cancelled."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        super().__init__(connect, iter_chunk_size=64)

    async def call(self, work: Callable[[Connection], T]) -> T:
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result

    async def rows(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        return await self.call(lambda connection: connection.execute(sql, parameters).fetchall())
