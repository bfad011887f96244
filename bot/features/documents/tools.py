"""`search_documents` and `read_document`."""

import json
from itertools import islice
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import Field

from bot.access.labelled import Labelled, Returned
from bot.access.labels import Label, Lock
from bot.access.rules import OPERATOR, is_open_to_every_member
from bot.agent.caller import Caller
from bot.agent.feature_tool import Position, feature_tool
from bot.features.documents import passages
from bot.features.documents.citations import Citations
from bot.features.documents.search import MAX_START_S, DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.terms import (
    Document,
    StoredPassage,
    as_collection_name,
    as_document_name,
    resource_of,
)
from bot.store.database import Database
from tools import Tool, ToolError
from tools.base import Json
from tools.output import MAX_RESULT_CHARACTERS

MAX_FOUND = 8
MAX_READ = 200  # passages
MAX_PASSAGES_CHARACTERS = MAX_RESULT_CHARACTERS - 1000  # the gate would cut a longer result in mid-passage
MAX_NAMED = 20


def document_tools(db: Database, library: Library, search: DocumentSearch) -> list[Tool]:
    @feature_tool(public=True, timeout=2 * MAX_START_S)
    async def search_documents(
        caller: Caller,
        query: str,
        translation: Annotated[
            str, Field(description="The query in the team's other language (English, Chinese)")
        ] = "",
        collection: str = "",
    ) -> Labelled[Json]:
        """Search the team's handbook and other documents."""
        query, translation = query.strip(), translation.strip()
        if not query and not translation:
            raise ToolError("Give some words to search for.", "INVALID_ARGUMENTS")
        within = library.readable(caller.viewer)
        if name := as_collection_name(collection):
            if name not in within:  # one that is closed to them looks the same
                names = collection_names(library, caller)
                raise ToolError(
                    f"There is no such collection{names}. Leave it out to search all.", "NOT_FOUND"
                )
            within = {name: within[name]}
            caller.take(Label.of(within[name].lock))  # even to find nothing there tells that it exists
        ids = (
            await search.best(query, translation, [*within.values()], caller.person is OPERATOR)
            if within
            else []
        )
        found = await passages.fetch(db, caller.server.id, ids[:MAX_FOUND])
        return _result(caller, _fitting([await caller.read(one) for one in found]))

    @feature_tool(public=True)
    async def read_document(caller: Caller, document: str, page: Position = 1) -> Labelled[Json]:
        """Read on in a document that a search found, from a page."""
        chosen = await _document_named(library, caller, document)
        read = [await caller.read(one) for one in await passages.from_part(db, chosen.id, page, MAX_READ)]
        fitting = _fitting(read)
        if len(fitting) == len(read):
            return _result(caller, read, **({} if read else {"note": "The document ends before that."}))
        following = read[len(fitting)].part
        if whole_pages := [passage for passage in fitting if passage.part < following]:
            return _result(caller, whole_pages, next_page=following)
        note = "This page is too long to give whole. Search for the rest of it."
        return _result(caller, fitting, next_page=following + 1, note=note)

    return [search_documents, read_document]


def collection_names(library: Library, caller: Caller) -> str:
    """The model may repeat a name in public, or send it outside, so it hears only those that may go there."""

    def may_be_told(lock: Lock) -> bool:
        guarded = caller.would_turn_private(Label.of(lock)) or caller.viewer.is_restricted(lock)
        return lock in caller.label.locks or not guarded

    readable = library.readable(caller.viewer).values()
    names = [one.name for one in islice(readable, MAX_NAMED) if may_be_told(one.lock)]
    more = ", and others" if len(names) < len(readable) else ""
    return f" (collections: {', '.join(names)}{more})" if names else ""


async def _document_named(library: Library, caller: Caller, typed: str) -> Document:
    """Finds it by name, also in another case or with no extension. `COLLECTION/` may stand before it."""
    wanted = as_document_name(typed)
    held = [
        (collection, document)
        for collection in library.readable(caller.viewer).values()
        for document in (await library.documents(collection.id)).values()
    ]
    found = [(c, d) for c, d in held if wanted in (d.name, f"{c.name}/{d.name}")] or [
        (c, d) for c, d in held if wanted.lower() in (d.name.lower(), PurePosixPath(d.name).stem.lower())
    ]
    if not found:
        raise ToolError("There is no such document. Give a name as search_documents returns it.", "NOT_FOUND")
    caller.take(Label.of(*(collection.lock for collection, _ in found)))
    if len(found) > 1:
        names = ", ".join(f"{collection.name}/{document.name}" for collection, document in found[:MAX_NAMED])
        raise ToolError(f"Several documents have that name. Give one of: {names}", "INVALID_ARGUMENTS")
    return found[0][1]


def _described(passage: StoredPassage, ref: int) -> Json:
    return {
        "ref": ref,
        "document": passage.document,
        "page": passage.page,
        "heading": passage.heading,
        "text": passage.text,
    }


def _fitting(found: list[StoredPassage]) -> list[StoredPassage]:
    size = 0
    for count, passage in enumerate(found):
        size += len(json.dumps(_described(passage, 0), ensure_ascii=False))
        if size > MAX_PASSAGES_CHARACTERS:
            return found[:count]
    return found


def _result(caller: Caller, found: list[StoredPassage], **more: object) -> Labelled[Json]:
    """Makes a result of passages that the caller has read. The audit gets the names of closed ones."""
    sources = [(passage.lock, passage.document) for passage in found]
    returned = [
        Returned(document, str(lock))
        for lock, document in dict.fromkeys(sources)
        if not is_open_to_every_member(caller.server.rules, resource_of(lock), caller.place)
    ]
    described = [_described(passage, caller.state(Citations).ref_for(passage)) for passage in found]
    return Labelled({"passages": described, **more}, Label.of(*(lock for lock, _ in sources)), returned)
