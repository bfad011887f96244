"""`deskhand docs sync`."""

import time
from argparse import Namespace
from contextlib import AbstractContextManager, suppress
from datetime import datetime

from bot.access.rules import OPERATOR
from bot.config.settings import Settings
from bot.features.documents.store import Library
from bot.features.documents.syncing.describing import describe, summary
from bot.features.documents.syncing.lock import sole_sync
from bot.features.documents.syncing.store import Followed, SourceStore
from bot.features.documents.syncing.sync import Outcome, Progress, Sync
from bot.features.documents.terms import Destination
from bot.locales import Refused, say
from bot.sources import source_for
from bot.sources.base import DocumentSource
from bot.store.store import Store
from bot.terminal.front import printable, tell, warn
from bot.terminal.session import Stop, agreed, confirm

PROGRESS_EVERY_S = 2


class Printed(Progress):
    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def listed(self, count: int) -> None:
        if time.monotonic() - self._shown_at > PROGRESS_EVERY_S:
            self._shown_at = time.monotonic()
            warn(f"Listed {count:,} so far.")

    def handled(self, place: str, name: str, outcome: Outcome, remarks: list[str]) -> None:
        tell(f"[{place}] {outcome:9} {name}{': ' if remarks else ''}{' '.join(remarks)}")


async def run_sync(
    settings: Settings, store: Store, library: Library, where: Destination, options: Namespace
) -> Sync:
    """Makes a collection match the source that the options name, asking where that is needed."""
    sources = SourceStore(store.db)
    with await _wait_for_turn(store, where):
        source, followed, is_new = await _chosen_source(settings, sources, where, options)
        sync = Sync(store, library, where, followed, OPERATOR.id, is_new, Printed())
        try:
            await sync.read(source)
            await sync.finish(remove=bool(sync.gone) and await _may_remove(sync, options.yes))
        except Refused as refusal:
            outcome = "Nothing was changed."
            if sync.counts:
                outcome = f"{summary(sync.counts, 'en')}. Nothing was removed."
            raise Stop(printable(f"{refusal.sentence('en')} {outcome}")) from None
        finally:
            if options.every is not None:  # only now, or a bot that is running would find it due
                await sources.update(sync.collection_id, source.address, every_s=options.every)
    if sync.counts["removed"]:
        for document in sync.gone:
            tell(f"removed {document.name}")
    return sync


async def _wait_for_turn(store: Store, where: Destination) -> AbstractContextManager[object]:
    with suppress(Refused):
        return await sole_sync(store.db.file, where)
    warn(f"Waiting for another sync of {where.name} to end.")
    while True:
        with suppress(Refused):  # each try waits for a moment
            return await sole_sync(store.db.file, where)


async def _chosen_source(
    settings: Settings, sources: SourceStore, where: Destination, options: Namespace
) -> tuple[DocumentSource, Followed, bool]:
    """Returns the source that the options name, what is stored of it, and whether it is a new one."""
    before = (await sources.all()).get(where.collection_id or 0, Followed(""))
    address = source_for(options.source, settings, public_only=False).address
    is_new = address != before.address
    followed = Followed(address, every_s=before.every_s) if is_new else before
    if options.link is not None:
        followed = followed._replace(link=options.link)
    source = source_for(options.source, settings, followed.link, public_only=False)
    if is_new:
        warn(say("en", "sync.readers_are_its_own", collection=where.name))
        if before.address:
            question = f"{where.name} follows {before.address}. Follow {address} instead?"
            await confirm(printable(question), options)
    else:
        await sources.update(where.collection_id or 0, address, link=followed.link)
    if source.had_password and options.every:
        warn("The password is not stored, so the bot's own runs will lack it.")
    return source, followed, is_new


async def _may_remove(sync: Sync, yes: bool) -> bool:
    place = "folder" if sync.followed.is_folder else "source"
    tell(f"Not in the {place}: " + ", ".join(document.name for document in sync.gone))
    return not sync.read_nothing and await agreed_to_erase(len(sync.gone), sync.where.name, yes)


async def agreed_to_erase(count: int, collection: str, yes: bool, more: str = "") -> bool:
    if yes or await agreed(f"Erase {count:,} document(s) of {collection} for good?{more}"):
        return True
    warn("Nothing was removed. To remove without being asked, add --yes.")
    return False


def source_lines(followed: Followed) -> list[str]:
    return describe(followed, "en", str, lambda at: f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}")
