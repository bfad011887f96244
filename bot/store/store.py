"""One handle on everything that is stored."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.access.rules import Place
from bot.clock import DAY_S, id_at, id_days_ago, latest
from bot.config.settings import Settings
from bot.store.audit import AuditLog
from bot.store.channel_history import ChannelHistory
from bot.store.connection import DatabaseFile
from bot.store.database import Database
from bot.store.erasing import Eraser
from bot.store.history import Origin
from bot.store.logins import Logins
from bot.store.personal import PersonalData
from bot.store.private import PrivateHistory
from bot.store.records import IN_SERVER, Records
from bot.store.replies import Replies
from bot.store.servers import Server, Servers, Standing
from bot.store.usage import UsageLog

log = logging.getLogger(__name__)

UPGRADE_WARNING = "upgrade_warning"  # a note that a migration leaves. Each command logs it, until the bot has


class Store:
    """The shared records, and what concerns the features' records too."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.servers = Servers(db)
        self.history = ChannelHistory(db)
        self.private = PrivateHistory(db)
        self.replies = Replies(db)
        self.audit = AuditLog(db)
        self.usage = UsageLog(db)
        self.logins = Logins(db)
        self.erase = Eraser(db, self.servers)
        self.personal = PersonalData(db, self.erase.tables)
        self.parts: list[Records] = []
        self._data_version = 0
        self._loading = asyncio.Lock()

    async def include(self, *records: Records) -> None:
        """Loads these parts, and lets erasure and export reach their tables."""
        for part in records:
            await part.load()
            self.parts.append(part)
            self.erase.tables += part.tables()

    async def refresh(self) -> None:
        """Takes in what terminal commands have changed while the bot runs."""
        ((version,),) = await self.db.run("PRAGMA data_version")
        async with self._loading:
            if version != self._data_version:
                for part in self.parts:
                    await part.load()
                self._data_version = version

    async def origins(self, server_id: int, conversation_id: int = 0) -> list[Origin]:
        """Returns the questions on which rows outside the history depend: all, or those of a conversation."""
        sql = " UNION ".join(
            f"""SELECT conversation_id, channel_id, question_id, slash FROM {table.name}
                WHERE {IN_SERVER} AND :conversation IN (0, conversation_id) AND {table.with_origin}"""
            for table in self.erase.tables
            if table.with_origin
        )
        rows = await self.db.scan(sql, {"server": server_id, "conversation": conversation_id})
        return [Origin(Place(server_id, *place), question_id, slash) for *place, question_id, slash in rows]

    async def make_home(self, server_id: int) -> None:
        """Gives this server what the terminal stored, and the plugins unless another has them."""
        await self.servers.set_first(server_id)
        for part in self.parts:
            await part.adopt(server_id)

    async def leave_server(self, server_id: int) -> None:
        """Erases a server that has removed the bot, and notes that it is no longer served."""
        if server := self.servers.known.get(server_id):
            await self.erase.server(server_id, id_days_ago(0))
            await self.servers.save(server_id, Standing(server.standing.name))

    async def expire_in(self, server: Server) -> None:
        """Deletes whatever has outlived its retention."""
        oldest_id = server.retained_from
        await self.servers.mark_erased(server, [server.id], oldest_id)  # retention may be raised later
        await self.erase.older_than(server.id, oldest_id)

    async def expire(self) -> None:
        """Does the hourly upkeep: ends open erasures, applies retention and tidies all records."""
        await self.erase.resume()
        for server in list(self.servers.known.values()):
            await self.servers.pull_back_marks(server, id_at(latest()))
            await self.expire_in(server)
        for part in self.parts:
            await part.tidy()
        await self._rewrite_daily()

    async def _rewrite_daily(self) -> None:
        """Asks for one rewrite a day, for what was deleted, replaced or has expired."""
        today, last_day = int(time.time() // DAY_S), await self.servers.install_note("scrub_day")
        if last_day != today:
            if last_day is not None:
                for part in self.parts:
                    await part.before_daily_rewrite()
                await self.db.scrubber.store_request()
            await self.servers.set_install_note("scrub_day", today)


def database_file(settings: Settings) -> DatabaseFile:
    return DatabaseFile(str(settings.database_path), settings.database_key)


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    async with Database.open(database_file(settings)) as db:
        store = Store(db)
        await store.refresh()  # notes the version that is about to be read
        await store.include(
            store.servers, store.private, store.history, store.replies, store.audit, store.usage, store.logins
        )
        for line in (await store.servers.install_note(UPGRADE_WARNING) or "").splitlines():
            log.warning("%s", line)
        yield store
