"""The open database."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Self, TypeVar

from bot.health import Cause, Health
from bot.store.connection import Connection, DatabaseFile, Parameters, Row, StorageError, error_name
from bot.store.files import prepare
from bot.store.scrubbing import Scrubber
from bot.store.worker import Worker

T = TypeVar("T")

LULL_S = 0.01  # an answer's statements follow each other more closely
MAX_WAIT_FOR_LULL_S = 0.25
MERGE_PAGES = 50
MIN_FREE_BYTES = 10_000_000
TRIAL_BYTES = 500_000  # on a full disk, small writes still succeed now and then

DISK = Cause("disk")
_DISK_FAILURES = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")  # the starts of their names


class Database:
    """Runs SQL. No transaction outlasts one call, so no turn holds a lock while it waits for the loop."""

    def __init__(self, file: DatabaseFile) -> None:
        self.file = file
        self.health = Health()  # of the whole bot; the disk is the first part that reports to it
        self._main, self._for_searches, self._for_whole_tables = (Worker(file.connect) for _ in range(3))
        self.scrubber = Scrubber(file, self._main)
        self._used_at = 0.0

    @classmethod
    @asynccontextmanager
    async def open(cls, file: DatabaseFile) -> AsyncIterator[Self]:
        db = cls(await asyncio.to_thread(prepare, file))
        async with db._main, db._for_searches, db._for_whole_tables:
            yield db

    async def run(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """Runs a write or a quick read. These run in the order in which they were asked for."""
        if not sql.lstrip().startswith(("SELECT", "PRAGMA")):
            self.scrubber.give_way()
        return await self._watched(self._main.rows(sql, parameters))

    async def wait_for_writes(self) -> None:
        """Waits until a `scan` would see every write that has been asked for."""
        await self.run("SELECT 1")

    async def scan(self, sql: str, parameters: Parameters = (), *, whole_table: bool = False) -> list[Row]:
        """Runs a read that may be slow on a second connection, so that no answer waits for it.

        A pass through a `whole_table` takes a third, so that no search waits for it either.
        """
        return await (self._for_whole_tables if whole_table else self._for_searches).rows(sql, parameters)

    async def transaction(self, work: Callable[[Connection], T], *, gives_way: bool = False) -> T:
        """Runs all of `work` or nothing, on the database's thread. Answers wait for it, so keep it short.

        Each step of a long job `gives_way`: it waits for a lull, so as not to cut into an answer.
        """
        if not gives_way:
            self.scrubber.give_way()
            return await self._watched(self._main.call(partial(_all_or_nothing, work)))
        asked_at = time.monotonic()
        while (now := time.monotonic()) < min(self._used_at + LULL_S, asked_at + MAX_WAIT_FOR_LULL_S):
            await asyncio.sleep(LULL_S)
        self.scrubber.give_way()
        result = await self._watched(self._main.call(partial(_all_or_nothing, work)), ends_lull=False)
        await asyncio.sleep((time.monotonic() - now) / 2)  # another process's turn to write
        return result

    async def merge_index(self, table: str) -> None:
        """Merges the segments of an FTS5 index. Until then, it only marks words as deleted."""

        def merge(pages: int, connection: Connection) -> bool:
            before = connection.total_changes
            connection.execute(f"INSERT INTO {table} ({table}, rank) VALUES ('merge', ?)", (pages,))
            return connection.total_changes - before > 1

        pages = -MERGE_PAGES  # a negative number begins a merge of all, and a positive one goes on
        while await self.transaction(partial(merge, pages), gives_way=True) or pages < 0:
            pages = MERGE_PAGES

    async def scrub(self) -> None:
        """Takes every trace of what was erased out of the files. No answer waits for this."""
        await self.scrubber.request()

    async def is_intact(self) -> bool:
        return await self.scan("PRAGMA integrity_check(1)") == [("ok",)]

    async def try_disk(self) -> None:
        """Reports that the disk works, if it has room and takes a write."""

        def write(connection: Connection) -> None:
            connection.execute("INSERT INTO install_notes VALUES ('trial', zeroblob(?))", (TRIAL_BYTES,))
            connection.execute("DELETE FROM install_notes WHERE name = 'trial'")

        if self.scrubber.free_bytes() >= MIN_FREE_BYTES:
            with suppress(StorageError):
                await self.transaction(write)
                self.health.working(DISK)

    async def _watched(self, statement: Awaitable[T], ends_lull: bool = True) -> T:
        """Waits for a statement of the main connection, and reports a disk that fails."""
        try:
            return await statement
        except StorageError as error:
            if error_name(error).startswith(_DISK_FAILURES):
                self.health.failing(DISK, "error.disk")
            raise
        finally:
            if ends_lull:
                self._used_at = time.monotonic()


def _all_or_nothing(work: Callable[[Connection], T], connection: Connection) -> T:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        return work(connection)
