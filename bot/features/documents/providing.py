"""The library, as code outside this feature uses it."""

import asyncio
import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.access.labelled import Labelled
from bot.access.labels import Label
from bot.access.viewer import Viewer
from bot.agent.events import Result
from bot.agent.library import DocumentLibrary, FoundPassage
from bot.features.documents import terms
from bot.features.documents.search import MAX_START_S, DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.terms import as_collection_name, as_document_name, checked_collection_name
from bot.llm.embeddings import EmbeddingFailed, Vector
from bot.store.servers import Server
from bot.store.settings import Setting

DOCS_ROLE = Setting("docs_role", "role")
SAVE_ACTION = "save_answer"
SEARCHING_TOOLS = ("search_documents", "read_document")
EMBEDDED_AT_ONCE = 10  # the least that a hosted embedder takes


def editor_role(server: Server, collection: terms.Collection) -> int:
    """Returns the id of the role that may change it besides admins, or 0."""
    return collection.editor_role_id or server.settings.id_of(DOCS_ROLE)


@dataclass
class ProvidedLibrary(DocumentLibrary):
    library: Library
    searcher: DocumentSearch
    save_action = SAVE_ACTION

    async def add(
        self,
        server_id: int,
        collection: str,
        files: Mapping[str, bytes],
        user_id: int,
        readers: int | None = None,
    ) -> None:
        where = await self.library.destination(server_id, checked_collection_name(collection), readers)
        files = {as_document_name(name): data for name, data in files.items()}
        await self.library.add_files(where, files, user_id)

    async def remove(self, server_id: int, collection: str, name: str, user_id: int) -> bool:
        if not (chosen := self.library.collections(server_id).get(as_collection_name(collection))):
            return False
        document = (await self.library.documents(chosen.id)).get(as_document_name(name))
        return document is not None and await self.library.remove(chosen, [document], user_id) > 0

    async def search(self, viewer: Viewer, query: str, most: int) -> Sequence[Labelled[FoundPassage]]:
        readable = list(self.library.readable(viewer).values())
        if not readable or not query.strip():
            return []
        found = (await self.searcher.find(viewer, [query], readable)).passages[:most]
        return [
            Labelled(FoundPassage(one.lock.id, one.document, one.text), Label.of(one.lock)) for one in found
        ]

    def has_documents(self, server_id: int) -> bool:
        return bool(self.library.collections(server_id))

    def editor_roles(self, server: Server, locks: Collection[str] | None = None) -> set[int]:
        collections = self.library.collections(server.id).values()
        if locks is None:
            roles = {server.settings.id_of(DOCS_ROLE), *(editor_role(server, one) for one in collections)}
        else:
            roles = {editor_role(server, one) for one in collections if str(one.lock) in locks}
        return roles - {0}

    def was_searched(self, results: Sequence[Result]) -> bool:
        return any(result.call.name in SEARCHING_TOOLS and not result.code for result in results)

    def texts_given(self, results: Sequence[Result]) -> list[str]:
        texts = []
        for result in results:
            if result.call.name in (*SEARCHING_TOOLS, "query_table"):
                with suppress(ValueError):  # a result that was cut is no JSON
                    given = json.loads(result.content)
                    texts += [passage["text"] for passage in given.get("passages", [])]
                    texts += [str(cell) for row in given.get("rows", []) for cell in row]
        return texts

    async def vectors(self, texts: list[str]) -> Sequence[Vector]:
        if not (embedder := self.searcher.embedder):
            return []
        vectors = []
        try:
            async with asyncio.timeout(2 * MAX_START_S):
                for start in range(0, len(texts), EMBEDDED_AT_ONCE):
                    vectors += await embedder.embed(texts[start : start + EMBEDDED_AT_ONCE], MAX_START_S)
        except (EmbeddingFailed, TimeoutError):
            return []
        return vectors
