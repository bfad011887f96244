"""`search_documents` and `read_document`."""

import json
from itertools import islice
from typing import Annotated

from pydantic import Field

from bot.access.labelled import Labelled
from bot.access.labels import Label, Lock
from bot.agent.caller import Caller
from bot.agent.feature_tool import Position, feature_tool
from bot.features.documents import passages
from bot.features.documents.citations import Citations
from bot.features.documents.naming import MAX_NAMED, audited, document_named
from bot.features.documents.search import MAX_START_S, DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.tables import partly_shown, table_tool
from bot.features.documents.terms import StoredPassage, as_collection_name
from bot.store.database import Database
from bot.store.sheets.outline import MAX_DESCRIPTION_CHARACTERS
from tools import Tool, ToolError
from tools.base import Json
from tools.output import MAX_RESULT_CHARACTERS

MAX_FOUND = 8
MAX_READ = 200  # passages
MAX_PASSAGES_CHARACTERS = MAX_RESULT_CHARACTERS - 1000  # the gate would cut a longer result in mid-passage


def document_tools(db: Database, library: Library, search: DocumentSearch) -> list[Tool]:
    @feature_tool(public=True, timeout=2 * MAX_START_S)
    async def search_documents(
        caller: Caller,
        query: Annotated[str, Field(description="Words that the document itself would use")],
        translation: Annotated[str, Field(description="The same in the other of English and Chinese")] = "",
        collection: str = "",
    ) -> Labelled[Json]:
        """Search the team's handbook and documents. If two searches find no answer, say so."""
        query, translation = query.strip(), translation.strip()
        if not query and not translation:
            raise ToolError("Give some words to search for.", "INVALID_ARGUMENTS")
        within = library.readable(caller.viewer)
        if name := as_collection_name(collection):
            if name not in within:  # one that is closed to them looks the same
                missing = f"There is no such collection{collection_names(library, caller)}"
                raise ToolError(f"{missing}. Leave it out to search all.", "NOT_FOUND")
            within = {name: within[name]}
            caller.take(Label.of(within[name].lock))  # even to find nothing there tells that it exists
        if not within:
            return await _result(library, caller, [])
        found = await search.find(
            caller.viewer,
            [query, translation],
            [*within.values()],
            is_costly=lambda lock: caller.would_turn_private(Label.of(lock)),
        )
        return await _result(library, caller, _fitting(found.passages[:MAX_FOUND]))

    @feature_tool(public=True)
    async def read_document(caller: Caller, document: str, page: Position = 1) -> Labelled[Json]:
        """Read on in a document that a search found, from a page."""
        if_missing = "There is no such document. Give a name as search_documents returns it."
        _, chosen = await document_named(library, caller, document, if_missing)
        read = [await caller.read(one) for one in await passages.from_part(db, chosen.id, page, MAX_READ)]
        fitting = _fitting(read)
        if not read:
            return await _result(library, caller, [], note="The document ends before that.")
        if len(fitting) == len(read):
            return await _result(library, caller, read)
        following = read[len(fitting)].part
        if whole_pages := [passage for passage in fitting if passage.part < following]:
            return await _result(library, caller, whole_pages, next_page=following)
        note = "This page is too long to give whole. Search for the rest of it."
        return await _result(library, caller, fitting, next_page=following + 1, note=note)

    return [search_documents, read_document, table_tool(library)]


def collection_names(library: Library, caller: Caller) -> str:
    """Lists collections for the model: only those that it may repeat in public, or send outside."""

    def may_be_told(lock: Lock) -> bool:
        guarded = caller.would_turn_private(Label.of(lock)) or caller.viewer.is_restricted(lock)
        return lock in caller.label.locks or not guarded

    readable = library.readable(caller.viewer).values()
    names = [one.name for one in islice(readable, MAX_NAMED) if may_be_told(one.lock)]
    more = ", and others" if len(names) < len(readable) else ""
    return f" (collections: {', '.join(names)}{more})" if names else ""


def _described(passage: StoredPassage, ref: int) -> Json:
    return {
        "ref": ref,
        "document": passage.document,
        **({"folder": passage.folder} if passage.folder else {}),
        "updated": passage.updated,
        "page": passage.page,
        "heading": passage.heading,
        "text": passage.text,
    }


def _fitting(found: list[StoredPassage]) -> list[StoredPassage]:
    """Keeps the first that fit into one result, with room for what it says of their tables."""
    size = MAX_DESCRIPTION_CHARACTERS if any(passage.table for passage in found) else 0
    for count, passage in enumerate(found):
        size += len(json.dumps(_described(passage, 0), ensure_ascii=False))
        if size > MAX_PASSAGES_CHARACTERS:
            return found[:count]
    return found


async def _result(
    library: Library, caller: Caller, found: list[StoredPassage], **more: object
) -> Labelled[Json]:
    """Makes a result of passages that the caller may read, and takes on their label."""
    caller.take(label := Label.of(*(passage.lock for passage in found)))
    described = [_described(passage, caller.state(Citations).ref_for(passage)) for passage in found]
    result = {"passages": described, **more, **await partly_shown(library, found)}
    return Labelled(result, label, audited(caller, found))
