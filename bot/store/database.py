"""The open database."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Self, TypeVar

from bot.store.connection import Connection, DatabaseFile, Parameters, Row
from bot.store.files import prepare
from bot.store.scrubbing import Scrubber
from bot.store.worker import Worker

T = TypeVar("T")

LULL_S = 0.01  # an answer's statements follow each other more closely
MAX_WAIT_FOR_LULL_S = 0.25
MERGE_PAGES = 50


class Database:
    """No transaction outlasts one call, so no turn holds a lock while it waits for the event loop."""

    def __init__(self, file: DatabaseFile, main: Worker, scanner: Worker, surveyor: Worker) -> None:
        self.file = file
        self.scrubber = Scrubber(file, main)
        self._main = main
        self._scanner = scanner
        self._surveyor = surveyor
        self._used_at = 0.0

    @classmethod
    @asynccontextmanager
    async def open(cls, file: DatabaseFile) -> AsyncIterator[Self]:
        file = await asyncio.to_thread(prepare, file)
        main, scanner, surveyor = (Worker(file.connect) for _ in range(3))
        async with main, scanner, surveyor:
            yield cls(file, main, scanner, surveyor)

    async def run(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """A write or a quick read. These run in the order in which they were asked for."""
        if not sql.lstrip().startswith(("SELECT", "PRAGMA")):
            self.scrubber.give_way()
        return await self._in_use(self._main.rows(sql, parameters))

    async def scan(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """A read that may be slow, on a connection of its own, so that no answer waits for it."""
        return await self._scanner.rows(sql, parameters)

    async def survey(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """A read through a whole table, on a third connection, so that no search waits for it either."""
        return await self._surveyor.rows(sql, parameters)

    async def insert(self, table: str, row: Mapping[str, object], verb: str = "INSERT") -> int:
        """Returns the new row's id, in a table that has one."""
        sql = f"{verb} INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        self.scrubber.give_way()
        return await self._in_use(self._main.call(lambda db: db.execute(sql, row).lastrowid or 0))

    async def transaction(self, work: Callable[[Connection], T]) -> T:
        """All or nothing, on the database's thread. Answers wait for it, so keep it short."""
        self.scrubber.give_way()
        return await self._in_use(self._main.call(partial(_all_or_nothing, work)))

    async def step(self, work: Callable[[Connection], T]) -> T:
        """One transaction of a long job. It waits for a lull, so as not to cut into an answer."""
        asked_at = time.monotonic()
        while (now := time.monotonic()) < min(self._used_at + LULL_S, asked_at + MAX_WAIT_FOR_LULL_S):
            await asyncio.sleep(LULL_S)
        self.scrubber.give_way()
        result = await self._main.call(partial(_all_or_nothing, work))
        await asyncio.sleep((time.monotonic() - now) / 2)  # another process's turn to write
        return result

    async def merge_index(self, table: str) -> None:
        """FTS5 only marks words as deleted, until its segments are merged."""

        def merge(pages: int, connection: Connection) -> bool:
            before = connection.total_changes
            connection.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
            return connection.total_changes - before > 1

        pages = -MERGE_PAGES  # a negative number begins a merge of all, and a positive one goes on
        while await self.step(partial(merge, pages)) or pages < 0:
            pages = MERGE_PAGES

    async def scrub(self) -> None:
        """After an erasure: no trace of it stays in the files. No answer waits for this."""
        await self.scrubber.request()

    async def _in_use(self, statement: Awaitable[T]) -> T:
        try:
            return await statement
        finally:
            self._used_at = time.monotonic()


def _all_or_nothing(work: Callable[[Connection], T], connection: Connection) -> T:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        return work(connection)
