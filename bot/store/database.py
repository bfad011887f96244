"""The open database."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Self, TypeVar

from bot.store.connection import Connection, DatabaseFile, Parameters, Row
from bot.store.files import prepare
from bot.store.scrubbing import Scrubber
from bot.store.worker import Worker

T = TypeVar("T")


class Database:
    """No transaction outlasts one call, so no turn holds a lock while it waits for the event loop."""

    def __init__(self, file: DatabaseFile, main: Worker, scanner: Worker, surveyor: Worker) -> None:
        self.file = file
        self.scrubber = Scrubber(file, main)
        self._main = main
        self._scanner = scanner
        self._surveyor = surveyor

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
        return await self._main.rows(sql, parameters)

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
        return await self._main.call(lambda connection: connection.execute(sql, row).lastrowid or 0)

    async def transaction(self, work: Callable[[Connection], T]) -> T:
        """All or nothing, on the database's thread. Answers wait for it, so keep it short."""

        def whole(connection: Connection) -> T:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                return work(connection)

        self.scrubber.give_way()
        return await self._main.call(whole)

    async def scrub(self) -> None:
        """After an erasure: no trace of it stays in the files. No answer waits for this."""
        await self.scrubber.request()
