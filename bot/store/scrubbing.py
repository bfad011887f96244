"""Takes erased text out of the files, at moments when no answer has to wait for that.

Deleted rows are overwritten, but the log still has their old pages, and a page's unused space can have a
stale copy of a row that once moved. So the log is emptied often, and the file is rewritten on request.
"""

import asyncio
import logging
import shutil
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from functools import partial
from pathlib import Path

from bot.store.connection import BUSY_TIMEOUT_S, Connection, DatabaseFile, StorageError, error_name, take_lock
from bot.store.files import bot_is_running
from bot.store.worker import Worker

log = logging.getLogger(__name__)

LOOK_EVERY_S = 0.5
EMPTY_LOG_EVERY_S = 5
QUIET_S = 2  # with no write; twice as long after each rewrite that had to give way
MAX_QUIET_S = 30
MAX_WAIT_FOR_QUIET_S = 900
REST_AFTER_FAILURE_S = 600
STEPS_BETWEEN_LOOKS = 10_000  # of SQLite's, during a rewrite
MAX_BYTES_AT_ONCE = 4_000_000  # rewritten faster than anyone notices


class Scrubber:
    """Cleans the files. A request is stored, so it outlives the process and can come from the terminal."""

    def __init__(self, file: DatabaseFile, main: Worker) -> None:
        self._file = file
        self._path = Path(file.path).resolve()
        self._main = main
        self._one_at_a_time = asyncio.Lock()
        self._forced = asyncio.Lock()  # held during a rewrite that writes must wait for
        self._postponers = 0
        self._wanted_since = self._rest_until = 0.0
        self._written_at = self._log_emptied_at = time.monotonic()
        self._times_given_way = 0

    def give_way(self) -> None:
        """Notes that a write is coming. A rewrite that is under way stops for it."""
        self._written_at = time.monotonic()

    @asynccontextmanager
    async def postponed(self) -> AsyncIterator[None]:
        """Keeps a rewrite from beginning during work that has a time limit. Waits for one that is forced."""
        async with self._forced:
            self._postponers += 1
        try:
            yield
        finally:
            self._postponers -= 1

    async def request(self) -> None:
        """Rewrites now if that holds up nobody. Otherwise `tend` will."""
        await self.store_request()
        if await self.size() <= MAX_BYTES_AT_ONCE:
            await self._rewrite(yields=False)
        elif not await asyncio.to_thread(bot_is_running, self._path):
            await self._rewrite(yields=True)
        await self.empty_log()

    async def store_request(self) -> None:
        """Leaves a rewrite for `tend` to make."""
        await self._main.rows("REPLACE INTO install_notes (name, value) VALUES ('scrub', random())")

    async def size(self) -> int:
        """Returns the bytes of the database."""
        sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int((await self._main.rows(sql))[0][0])

    def free_bytes(self) -> int:
        """Returns the space that is left on its disk."""
        return shutil.disk_usage(self._path.parent).free

    async def tend(self) -> None:
        """Empties the log and makes the requested rewrites, for as long as the bot runs."""
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            try:
                await self._look(time.monotonic())
            except StorageError as error:
                log.warning("Could not tidy the database's files: %s", error)
                await asyncio.sleep(EMPTY_LOG_EVERY_S)

    async def empty_log(self) -> None:
        """Empties the log, or gives up at once while another process reads its pages."""
        self._log_emptied_at = time.monotonic()
        with suppress(FileNotFoundError):
            if Path(f"{self._path}-wal").stat().st_size:
                await asyncio.to_thread(self._copy_log_into_file)
                await self._main.call(_truncate_log)

    async def _look(self, now: float) -> None:
        if now >= self._rest_until and await self._stored_request():
            self._wanted_since = self._wanted_since or now
            overdue = now - self._wanted_since > MAX_WAIT_FOR_QUIET_S
            is_quiet = now - self._written_at > min(QUIET_S * 2**self._times_given_way, MAX_QUIET_S)
            if (overdue or is_quiet) and not self._postponers:
                async with self._forced if overdue else nullcontext():
                    await self._rewrite(yields=not overdue)
                await self.empty_log()
        if now - self._log_emptied_at > EMPTY_LOG_EVERY_S:
            await self.empty_log()

    async def _stored_request(self) -> int | None:
        rows = await self._main.rows("SELECT value FROM install_notes WHERE name = 'scrub'")
        return rows[0][0] if rows else None

    async def _rewrite(self, yields: bool) -> None:
        async with self._one_at_a_time:
            began = time.monotonic()
            if began < self._rest_until or not (request := await self._stored_request()):
                return
            if self.free_bytes() < 2 * await self.size():  # it would fill the disk, and so fail answers
                self._rest("too little space")
                return
            try:
                with closing(await asyncio.to_thread(take_lock, self._file.rewrite_lock)):
                    await self._vacuum(stops=lambda: yields and self._written_at >= began)
            except StorageError as error:
                self._times_given_way += 1
                if error_name(error) not in ("SQLITE_INTERRUPT", "SQLITE_BUSY"):
                    self._rest(error)
                return
            await self._main.rows("DELETE FROM install_notes WHERE name = 'scrub' AND value = ?", (request,))
            self._wanted_since = self._times_given_way = 0

    def _rest(self, why: object) -> None:
        self._rest_until = time.monotonic() + REST_AFTER_FAILURE_S
        log.warning("Could not rewrite the database (%s). It needs twice its size free", why)

    async def _vacuum(self, stops: Callable[[], bool]) -> None:
        worker = Worker(partial(self._file.connect, timeout_s=1))
        async with worker:
            # Its copy would fill the memory. In a file it has the database's key, and no name.
            folder = str(self._path.parent).replace("'", "''")
            await worker.rows("PRAGMA temp_store = FILE")
            await worker.rows(f"PRAGMA temp_store_directory = '{folder}'")
            await worker.call(lambda connection: connection.set_progress_handler(stops, STEPS_BETWEEN_LOOKS))
            try:
                await worker.rows("VACUUM")
            finally:
                self._file.rewrite_lock.touch()
                await worker.interrupt()  # if this task was cancelled

    def _copy_log_into_file(self) -> None:
        """Does the slow part of emptying the log, which takes no lock that a write needs."""
        with closing(self._file.connect()) as connection:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def _truncate_log(connection: Connection) -> None:
    """Cuts the log to nothing. On any but the main connection, that looks like another process's write."""
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    finally:
        connection.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}")
