"""The SQLite file: connections, migrations and backups."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Self, TypeVar

import aiosqlite

from bot.store.connection import Connection, DatabaseFile, Parameters, Row, StorageError, sqlite3

T = TypeVar("T")

SCRUB_REST = 10  # times as long as the last scrub took


class DatabaseRefused(Exception):
    """The file cannot be used; the text says why."""


class _Worker(aiosqlite.Connection):
    """A connection on a thread of its own. Work is done even if whoever asked for it is cancelled."""

    async def call(self, work: Callable[[Connection], T]) -> T:
        result: T = await self._execute(work, self._conn)  # type: ignore[no-untyped-call]
        return result


class Database:
    """No transaction outlasts one call, so no turn holds a lock while it waits for the event loop."""

    def __init__(self, file: DatabaseFile, main: _Worker, scanner: _Worker) -> None:
        self.file = file
        self._main = main
        self._scanner = scanner
        self._scrubbing = asyncio.Lock()
        self._last_scrub = (0.0, 0.0)

    @classmethod
    @asynccontextmanager
    async def open(cls, file: DatabaseFile) -> AsyncIterator[Self]:
        await asyncio.to_thread(_prepare, file)
        main, scanner = (_Worker(file.connect, iter_chunk_size=64) for _ in range(2))
        async with main, scanner:
            yield cls(file, main, scanner)

    async def run(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """A write or a quick read. These run in the order in which they were asked for."""
        return await self._main.call(lambda connection: connection.execute(sql, parameters).fetchall())

    async def scan(self, sql: str, parameters: Parameters = ()) -> list[Row]:
        """A read that may be slow, on a connection of its own, so that no answer waits for it."""
        return await self._scanner.call(lambda connection: connection.execute(sql, parameters).fetchall())

    async def insert(self, table: str, row: Mapping[str, object], verb: str = "INSERT") -> int:
        """Returns the new row's id, in a table that has one."""
        sql = f"{verb} INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        return await self._main.call(lambda connection: connection.execute(sql, row).lastrowid or 0)

    async def transaction(self, work: Callable[[Connection], T]) -> T:
        """All or nothing, on the database's thread. Answers wait for it, so keep it short."""

        def whole(connection: Connection) -> T:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                return work(connection)

        return await self._main.call(whole)

    async def scrub(self) -> None:
        """Rewrites the files: even with secure_delete, pages keep stale copies of rows that once moved."""
        asked_at = time.monotonic()
        async with self._scrubbing:
            began, ended = self._last_scrub
            if began > asked_at:
                return
            # Answers wait while it runs, so it may take only a small share of the time.
            await asyncio.sleep(ended + (ended - began) * SCRUB_REST - time.monotonic())
            began = time.monotonic()
            await self.run("VACUUM")
            while (await self.run("PRAGMA wal_checkpoint(TRUNCATE)"))[0][0]:
                await asyncio.sleep(1)  # another process still reads the old pages
            self._last_scrub = (began, time.monotonic())

    async def back_up(self, target: Path) -> None:
        """A consistent copy with no trace of deleted rows, into a file that must not exist yet."""
        target.touch(0o600, exist_ok=False)
        try:
            await self.scan("VACUUM INTO ?", (str(target),))
        except StorageError:
            target.unlink()
            raise


def migrations() -> list[str]:
    """The script of each format, from the first on."""
    parts = sorted((files(__package__) / "migrations").iterdir(), key=lambda part: part.name)
    formats = groupby(parts, key=lambda part: part.name[:4])
    return ["\n".join(part.read_text("utf-8") for part in group) for _, group in formats]


def _prepare(file: DatabaseFile) -> None:
    """Creates the file for its owner alone, and applies the migrations that it lacks."""
    path, scripts = Path(file.path), migrations()
    with _explained(path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        with closing(file.connect()) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > len(scripts):
                raise DatabaseRefused(
                    f"{path} was written by a newer Deskhand (format {version}; this one knows "
                    f"{len(scripts)}). Upgrade Deskhand, or restore a backup."
                )
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(scripts[version:], version + 1):
                connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise DatabaseRefused(f"Cannot open the database {path} (DATABASE_PATH): {error}") from error


@contextmanager
def sole_bot(path: Path) -> Iterator[None]:
    """Two bots would answer everything twice. The lock ends with the process, however that ends."""
    with _explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(f"{path.resolve()}.lock", isolation_level=None, timeout=0)
    with closing(lock):
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise DatabaseRefused(f"Another Deskhand is already running on {path}. Stop it first.") from None
        yield
