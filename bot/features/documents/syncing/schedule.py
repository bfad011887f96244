"""The syncs that the bot runs, and what it reports of all syncs, the terminal's too."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from bot.access.rules import OPERATOR
from bot.clock import now
from bot.config.settings import Settings
from bot.features.documents.store import Library
from bot.features.documents.syncing.lock import sole_sync
from bot.features.documents.syncing.store import Followed, SourceStore
from bot.features.documents.syncing.sync import Sync
from bot.features.documents.terms import Destination
from bot.health import Cause, Health
from bot.locales import Refused
from bot.logs import incident
from bot.sources import source_for
from bot.sources.base import NothingListed
from bot.store.store import Store

LOOK_EVERY_S = 5  # the terminal may have changed a source, or run a sync
AT_ONCE = 2  # each has a reader process of its own
FIRST_RETRY_S = 600  # after a failure. Each further wait is twice as long, up to the source's own interval


@dataclass
class Tries:
    """The bot's own runs of one source. They are kept in memory, as a full disk stores no failure."""

    began_at: float = 0  # the last one
    retries: int = 0  # in a row

    def begin_if_due(self, followed: Followed) -> bool:
        """Says whether a run is due, and if so counts it as begun."""
        ended_at = max(followed.succeeded_at, followed.failed_at)
        has_failed = self.began_at > ended_at or followed.failure.may_pass
        wait = min(followed.every_s, FIRST_RETRY_S * 2**self.retries) if has_failed else followed.every_s
        if not followed.every_s or now() < max(ended_at, self.began_at) + wait:
            return False
        self.began_at, self.retries = now(), self.retries + 1 if has_failed else 0
        return True


@dataclass
class Schedule:
    settings: Settings
    store: Store
    library: Library
    health: Health
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    _reported: dict[Cause, Followed] = field(default_factory=dict)
    _tries: dict[Destination, Tries] = field(default_factory=dict)
    _started_at: float = field(default_factory=now)

    async def keep_up(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                await asyncio.sleep(LOOK_EVERY_S)
                for where, followed in (await self.report()).items():
                    if self._tries.setdefault(where, Tries()).begin_if_due(followed):
                        group.create_task(self._run_due(where, followed))

    async def run(self, where: Destination, followed: Followed, user_id: int, is_new: bool = False) -> Sync:
        """Syncs a collection, but leaves a large removal for someone to confirm. Raises Refused."""
        source = source_for(followed.address, self.settings, followed.link, public_only=followed.public_only)
        sync = Sync(self.store, self.library, where, followed, user_id, is_new)
        try:
            with await sole_sync(self.store.db.file, where):
                async with self._slots:
                    await sync.read(source)
                    await sync.finish(remove=not sync.needs_confirm)
        except NothingListed:
            if not sync.gone:
                raise
        except Refused:
            raise
        except Exception:
            await sync.fail(Refused("sync.broke_off"))
            raise
        finally:
            await self.report()
        return sync

    async def report(self) -> dict[Destination, Followed]:
        """Brings the status up to date, and returns the sources of the servers that are served."""
        if sources := await SourceStore(self.store.db).all():
            await self.store.refresh()
        served = {
            Destination(one.server_id, one.name, one.id): sources[one.id]
            for server in self.store.servers.known.values()
            for one in self.library.collections(server.id).values()
            if server.served and one.id in sources
        }
        causes = {Cause("syncs", where.name, where.server_id): followed for where, followed in served.items()}
        for cause in self._reported.keys() - causes.keys():
            self.health.gone(cause)
        for cause, followed in causes.items():
            before, failure = self._reported.get(cause), followed.failure
            if followed == before:
                continue
            if failure.alert:
                self.health.failing(cause, failure.alert)
            else:
                self.health.working(cause)
            if failure.given_up and followed.failed_at > (before.failed_at if before else self._started_at):
                self.health.happened(cause, "sync_alert.given_up", count=failure.given_up)
        self._reported = causes
        return served

    async def _run_due(self, where: Destination, followed: Followed) -> None:
        try:
            with suppress(Refused):  # the sync has stored why, or is running already
                await self.run(where, followed, OPERATOR.id)
        except Exception as error:
            incident(error)
