"""`/docs sync`."""

from dataclasses import dataclass
from functools import partial

import discord

from bot.clock import DAY_S
from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import slash
from bot.discord.ui.screens import Screen
from bot.features.documents.commands import DOCS, with_readers
from bot.features.documents.editing import changeable, collection_to_change
from bot.features.documents.store import Library
from bot.features.documents.syncing.describing import cause_of, summary
from bot.features.documents.syncing.lock import sole_sync
from bot.features.documents.syncing.schedule import Schedule
from bot.features.documents.syncing.store import Failure, Followed, SourceStore
from bot.features.documents.syncing.sync import Sync
from bot.features.documents.terms import Destination, checked_collection_name
from bot.locales import Refused, as_list, literal
from bot.sources import source_for

MAX_NAMES_CHARACTERS = 600


@dataclass
class SyncCommand:
    library: Library
    sources: SourceStore
    schedule: Schedule

    def _suggest_followed(self, context: CommandContext) -> dict[str, str]:
        return {name: name for name, one in changeable(self.library, context).items() if one.source}

    @slash("sync", anyone, DOCS, suggest={"collection": _suggest_followed})
    async def sync(
        self, context: CommandContext, collection: str, url: str = "", readers: discord.Role | None = None
    ) -> Screen:
        if url or readers:
            admins.check(context)
        if url:
            return await self._offer_to_follow(context, checked_collection_name(collection), url, readers)
        chosen = collection_to_change(self.library, context, collection)
        if not (followed := (await self.sources.all()).get(chosen.id)):
            raise Refused("sync.no_source", collection=chosen.name)
        where = await self.library.destination(chosen.server_id, chosen.name, readers.id if readers else None)
        return await self._outcome(context, await self.schedule.run(where, followed, context.member.id))

    async def _offer_to_follow(
        self, context: CommandContext, name: str, url: str, readers: discord.Role | None
    ) -> Screen:
        followed = Followed(source_for(url, self.schedule.settings).address, public_only=True, every_s=DAY_S)
        where = await self.library.destination(context.server.id, name, readers.id if readers else None)
        self._check_has_no_source(where)
        question = context.say("sync.ask_follow", source=literal(followed.address), collection=name)
        warning = context.say("sync.readers_are_its_own", collection=name)
        return context.ask_first(f"{question}\n{warning}", partial(self._follow, where, followed))

    async def _follow(self, where: Destination, followed: Followed, context: CommandContext) -> Screen:
        admins.check(context)
        self._check_has_no_source(where)
        sync = await self.schedule.run(where, followed, context.member.id, is_new=True)
        return await self._outcome(context, sync)

    def _check_has_no_source(self, where: Destination) -> None:
        if (collection := self.library.collections(where.server_id).get(where.name)) and collection.source:
            raise Refused("sync.has_source", collection=where.name)

    async def _outcome(self, context: CommandContext, sync: Sync) -> Screen:
        """Says how a sync went. An admin who may not read the collection is given no document's name."""
        name = sync.where.name
        is_reader = not sync.collection or name in self.library.readable(context.viewer)

        def quote(names: str) -> str:
            return literal(names, MAX_NAMES_CHARACTERS) if is_reader else "🔒"

        counts = summary(sync.counts, context.language)
        lines = [context.say("sync.done", collection=name, counts=counts)] if counts else []
        if sync.failure.sentences:
            lines.append(cause_of(sync.failure, context.language, quote))
        if sync.gone and not sync.counts["removed"]:
            names = quote(as_list(context.language, (document.name for document in sync.gone)))
            lines.append(context.say("sync.ask_remove", count=len(sync.gone), collection=name, files=names))
            ended = (await self.sources.all()).get(sync.collection_id, sync.followed)
            return context.ask_first("\n".join(lines), partial(self._remove, sync, ended.failure))
        if sync.is_new and sync.collection:
            return await with_readers(self.library, context, sync.collection, lines)
        return Screen("\n".join(lines or [context.say("sources.empty")]))

    async def _remove(self, sync: Sync, failure: Failure, context: CommandContext) -> Screen:
        """Removes what is gone, unless a later run has ended otherwise: some of it may be back."""
        collection = collection_to_change(self.library, context, sync.where.name)
        with await sole_sync(self.sources.db.file, sync.where):
            latest = (await self.sources.all()).get(collection.id)
            if not latest or (latest.succeeded_at, latest.failure) != (sync.followed.succeeded_at, failure):
                raise Refused("docs.changed_meanwhile")
            await sync.finish(remove=True)
        await self.schedule.report()
        return Screen(context.say("docs.removed", count=sync.counts["removed"], collection=collection.name))
