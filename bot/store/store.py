"""One handle on everything that is stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.clock import id_days_ago
from bot.features.directory.store import Directory
from bot.features.routines.store import Reminders
from bot.store.audit import AuditLog
from bot.store.database import Database
from bot.store.erasing import Eraser
from bot.store.history import HistoryStore
from bot.store.replies import Replies
from bot.store.servers import Server, Servers, Standing

LOCAL_WORKSPACE = 0  # the terminal's server, until a real one is served


class Store:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.servers = Servers(db)
        self.history = HistoryStore(db)
        self.erase = Eraser(db)
        self.replies = Replies(db)
        self.reminders = Reminders(db)
        self.ledger = AuditLog(db)
        self.directory = Directory(db)

    async def save_server(self, server_id: int, standing: Standing) -> Server:
        server = await self.servers.save(server_id, standing)
        if standing.served:
            await self.directory.move(LOCAL_WORKSPACE, server_id)
        return server

    async def leave_server(self, server_id: int) -> None:
        """Rules and settings stay, so that a new invitation opens nothing that was closed."""
        if server := self.servers.known.get(server_id):
            await self.servers.mark_erased(server, [server_id], id_days_ago(0))
            await self.erase.server(server_id)
            await self.directory.clear(server_id)
            await self.servers.save(server_id, Standing(server.standing.name))

    async def expire(self) -> None:
        """Deletes whatever has outlived its retention."""
        for server in list(self.servers.known.values()):
            oldest_id = id_days_ago(server.settings.retention_days)
            await self.servers.mark_erased(server, [server.id], oldest_id)  # retention may be raised later
            await self.erase.older_than(server.id, oldest_id)
        await self.ledger.expire()
        await self.directory.sweep()


@asynccontextmanager
async def open_store(path: Path) -> AsyncIterator[Store]:
    async with Database.open(path) as db:
        store = Store(db)
        await store.servers.load()
        yield store
