"""The names of documents: as the model gives them, and as the audit gets them."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from bot.access.labelled import Returned
from bot.access.labels import Label
from bot.access.rules import is_open_to_every_member
from bot.agent.caller import Caller
from bot.features.documents.store import Library
from bot.features.documents.terms import Collection, Document, StoredPassage, as_document_name, resource_of
from tools import ToolError

MAX_NAMED = 20


async def document_named(
    library: Library, caller: Caller, typed: str, if_missing: str
) -> tuple[Collection, Document]:
    """Finds a readable document, and takes on its label. `COLLECTION/` may stand before its name."""
    wanted = as_document_name(typed)
    held = [
        (collection, document)
        for collection in library.readable(caller.viewer).values()
        for document in (await library.documents(collection.id)).values()
    ]
    found = [(c, d) for c, d in held if wanted in (d.name, f"{c.name}/{d.name}")] or [
        (c, d) for c, d in held if is_loosely_named(d.name, wanted)
    ]
    if not found:
        raise ToolError(if_missing, "NOT_FOUND")
    caller.take(Label.of(*(collection.lock for collection, _ in found)))
    if len(found) > 1:
        names = ", ".join(f"{collection.name}/{document.name}" for collection, document in found[:MAX_NAMED])
        raise ToolError(f"Several documents have that name. Give one of: {names}", "INVALID_ARGUMENTS")
    return found[0]


def is_loosely_named(name: str, wanted: str) -> bool:
    """Says whether a name is the wanted one in any case, with its extension or without."""
    return wanted.lower() in (name.lower(), PurePosixPath(name).stem.lower())


def audited(caller: Caller, found: Sequence[StoredPassage]) -> list[Returned]:
    """Names the documents of closed collections, for the audit."""
    return [
        Returned(document, str(lock))
        for lock, document in dict.fromkeys((passage.lock, passage.document) for passage in found)
        if not is_open_to_every_member(caller.server.rules, resource_of(lock), caller.place)
    ]
