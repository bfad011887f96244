"""Who may change a collection: admins, and those of its readers who hold its editors' role."""

from typing import Any

from bot.discord.commands.context import CommandContext, admins, admins_or
from bot.features.documents.providing import DOCS_ROLE, editor_role
from bot.features.documents.store import Library
from bot.features.documents.terms import Collection, as_collection_name
from bot.locales import Refused


def changeable(library: Library, context: CommandContext) -> dict[str, Collection]:
    if admins(context):
        return library.collections(context.server.id)
    readable = library.readable(context.viewer)
    return {name: one for name, one in readable.items() if _holds_role(context, one)}


def suggest_changeable(commands: Any, context: CommandContext) -> dict[str, str]:
    """Fills the option `collection`, for any commands that have a `library`."""
    return {name: name for name in changeable(commands.library, context)}


def check_is_editor(library: Library, context: CommandContext) -> None:
    """Raises Refused, saying who may, for someone who holds no role that edits documents."""
    if not any(_holds_role(context, one) for one in library.collections(context.server.id).values()):
        if not admins(context) and not context.server.settings.id_of(DOCS_ROLE):
            raise Refused("docs.only_editors")
        admins_or(DOCS_ROLE).check(context)


def collection_to_change(library: Library, context: CommandContext, typed: str) -> Collection:
    """Returns the collection of that name, or raises Refused unless this member may change it."""
    name = as_collection_name(typed)
    if collection := changeable(library, context).get(name):
        return collection
    if readable := library.readable(context.viewer).get(name):
        if role_id := editor_role(context.server, readable):
            raise Refused("refused.admins_or_role", role=role_id)
        raise Refused("docs.no_editors", collection=name)
    check_is_editor(library, context)
    raise Refused("docs.no_collection")  # one that is closed to them looks the same


def _holds_role(context: CommandContext, collection: Collection) -> bool:
    return editor_role(context.server, collection) in context.person.role_ids
