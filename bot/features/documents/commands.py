"""`/docs add`, `remove`, `list` and `editors`."""

from dataclasses import dataclass
from functools import partial

import discord

from bot.access.rules import Person, Place, Rule, has_public_results, may_call
from bot.discord.commands import explaining
from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import Group, action, slash
from bot.discord.commands.permissions import change
from bot.discord.incoming.reading import name_of
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen, button
from bot.features.documents.editing import changeable, collection_to_change, suggest_changeable
from bot.features.documents.providing import editor_role
from bot.features.documents.saved.answers import is_answer_to
from bot.features.documents.store import Library
from bot.features.documents.syncing.describing import describe
from bot.features.documents.syncing.store import SourceStore
from bot.features.documents.terms import (
    Collection,
    Document,
    as_collection_name,
    as_document_name,
    checked_collection_name,
)
from bot.locales import Refused, literal
from bot.store.servers import Servers
from bot.text.limits import Unreadable, check_size

ALL = "*"
MAX_SUGGESTION = 100  # characters; Discord refuses the whole list for a longer one

DOCS = Group("docs", anyone)


@dataclass
class DocumentCommands:
    library: Library
    servers: Servers
    sources: SourceStore

    def _suggest_readable(self, context: CommandContext) -> dict[str, str]:
        return {name: name for name in self.library.readable(context.viewer)}

    async def _suggest_documents(self, context: CommandContext) -> dict[str, str]:
        chosen = as_collection_name(context.interaction.namespace.collection or "")
        editable = changeable(self.library, context)
        return {
            name.lower().replace(" ", "_"): name
            for collection in self.library.readable(context.viewer).values()
            if chosen in ("", collection.name) and collection.name in editable
            for name in await self.library.documents(collection.id)
            if len(name) <= MAX_SUGGESTION
        }

    @slash("add", anyone, DOCS, suggest={"collection": suggest_changeable})
    async def add(
        self,
        context: CommandContext,
        file: discord.Attachment,
        collection: str,
        readers: discord.Role | None = None,
    ) -> Screen:
        name, collection = as_document_name(name_of(file)), checked_collection_name(collection)
        if not admins(context):
            collection_to_change(self.library, context, collection)
            if readers:
                raise Refused("docs.readers_for_admins")
        try:
            destination = await self.library.destination(
                context.server.id, collection, readers.id if readers else None
            )
        except Refused as refusal:
            readers_now = who_reads(context, self._known(context, collection))
            return Screen(f"{refusal.sentence(context.language)}\n{readers_now}")
        replaces = name in await self.library.documents(destination.collection_id or 0)
        try:
            check_size(file.size)
            readings = await self.library.add_files(destination, {name: await file.read()}, context.member.id)
        except Unreadable as refusal:
            cause = refusal.sentence(context.language)
            return Screen(context.say("docs.refused", file=literal(name), cause=cause))
        values = {"file": literal(name), "collection": collection, "passages": len(readings[name].passages)}
        lines = [context.say("docs.replaced" if replaces else "docs.added", **values)]
        for remark in readings[name].remarks(context.language):
            lines.append(context.say("reading.remark", file=literal(name), remark=remark))
        return await with_readers(self.library, context, self._known(context, collection), lines)

    @action("docs_open", admins, in_place=True)
    async def open_to_everyone(self, context: CommandContext, collection_id: str) -> Screen:
        server_id = context.server.id
        for one in self.library.collections(server_id).values():
            if one.id == int(collection_id) and not await self.library.readers(server_id, one.name):
                await change(
                    self.servers, context, Rule(one.resource.name, server_id, "role", server_id, True)
                )
                return Screen(who_reads(context, one))
        raise Refused("refused.expired")  # it has gone, or someone has decided since

    @slash("remove", anyone, DOCS, suggest={"name": _suggest_documents, "collection": suggest_changeable})
    async def remove(self, context: CommandContext, name: str, collection: str) -> Screen:
        chosen = collection_to_change(self.library, context, collection)
        typed, name = name, as_document_name(name)
        held = await self.library.documents(chosen.id)
        going = [one for one in held.values() if name in (ALL, one.name)] or [
            one for one in held.values() if is_answer_to(one, typed)
        ]
        whole = name == ALL and admins(context)  # its source and its editors are not an editor's to end
        if not going and not whole:
            raise Refused("docs.no_document", file=literal(name), collection=chosen.name)
        values = {"file": literal(name), "collection": chosen.name, "count": len(going)}
        values["passages"] = sum(document.passages for document in going)
        lines = [context.say("docs.ask_remove_all" if name == ALL else "docs.ask_remove", **values)]
        if whole or chosen.goes_with(len(going)):
            lines.append(context.say("docs.collection_goes"))
        elif chosen.source and any(document.origin == "source" for document in going):
            lines.append(context.say("sync.comes_back", source=literal(chosen.source)))
        return context.ask_first(" ".join(lines), partial(self._remove, chosen, going, whole))

    async def _remove(
        self, collection: Collection, going: list[Document], whole: bool, context: CommandContext
    ) -> Screen:
        collection_to_change(self.library, context, collection.name)
        count = await self.library.remove(collection, going, context.member.id, whole and admins(context))
        if going and not count:
            raise Refused("docs.changed_meanwhile")
        stays = collection.name in self.library.collections(collection.server_id)
        key = "docs.removed" if stays else "docs.removed_all"
        return Screen(context.say(key, count=count, collection=collection.name))

    @slash("editors", admins, DOCS, suggest={"collection": suggest_changeable})
    async def editors(self, context: CommandContext, collection: str, role: discord.Role) -> Screen:
        chosen, server = self._known(context, collection), context.server
        await self.library.set_editors(chosen.id, 0 if role.is_default() else role.id)
        named = "@everyone" if role.is_default() else role.mention
        await context.audit(f"/docs editors {named}", chosen.resource.name)
        if not (role_id := editor_role(server, self._known(context, collection))):
            return Screen(context.say("docs.no_editors", collection=chosen.name))
        lines = [context.say("docs.editors", collection=chosen.name, role=role_id)]
        holder = Person(-1, frozenset([role_id]))
        if not may_call(server.rules, chosen.resource, holder, Place(server.id)).value:
            lines.append(context.say("docs.editors_must_read", collection=chosen.name))
        return Screen("\n".join(lines))

    @slash("list", anyone, DOCS, suggest={"collection": _suggest_readable})
    @action("docs_page", anyone, in_place=True)
    async def list_documents(self, context: CommandContext, collection: str = "", page: str = "0") -> Screen:
        readable, lines = self.library.readable(context.viewer), []
        listed = [_among(readable, collection)] if collection else list(readable.values())
        sources = await self.sources.all() if any(one.source for one in listed) else {}
        for one in listed:
            lines.append(context.say("docs.collection_line", collection=one.name, count=one.documents))
            if one.id in sources:
                lines += [f"-# {line}" for line in describe(sources[one.id], context.language)]
            documents = await self.library.documents(one.id)
            lines += [_line(context, document) for document in documents.values()]
        closed = 0 if collection else len(changeable(self.library, context).keys() - readable.keys())
        notes = [context.say("docs.closed_to_admin", count=closed)] if closed else []
        title = context.say("docs.title" if lines else "docs.none")
        return paged(
            context.language, title, lines, page, ["docs_page", as_collection_name(collection)], notes
        )

    def _known(self, context: CommandContext, name: str) -> Collection:
        return _among(self.library.collections(context.server.id), name)


def who_reads(context: CommandContext, collection: Collection) -> str:
    return explaining.state(context, collection.resource, Place(context.server.id))


async def with_readers(
    library: Library, context: CommandContext, collection: Collection, lines: list[str]
) -> Screen:
    """Follows the news of an addition with who can read it, and how to change that."""
    lines = [*lines, who_reads(context, collection)]
    if await library.readers(context.server.id, collection.name):
        if not has_public_results(context.server.rules, collection.resource, Place(context.server.id)):
            lines.append(context.say("docs.how_to_make_public", collection=collection.name))
        return Screen("\n".join(lines))
    lines.append(context.say("docs.locked", collection=collection.name))
    opens = button(context.say("button.open_to_everyone"), "docs_open", collection.id)
    return Screen("\n".join(lines), [opens])


def _among(collections: dict[str, Collection], typed: str) -> Collection:
    """Finds a collection. One that is closed to them gets the same words as one that does not exist."""
    if not (collection := collections.get(as_collection_name(typed))):
        raise Refused("docs.no_collection")
    return collection


def _line(context: CommandContext, document: Document) -> str:
    pages = context.say("docs.pages", pages=document.pages) if document.pages else ""
    return " · ".join(filter(None, [f"- {literal(document.name, 100)}", pages, f"<t:{document.added_at}:d>"]))
