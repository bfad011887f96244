"""All that documents add."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.documents.first_look import FirstLook
from bot.features.documents.hooks import DocumentHooks
from bot.features.documents.providing import DOCS_ROLE, ProvidedLibrary
from bot.features.documents.search import DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.syncing.store import SourceStore
from bot.features.documents.tools import document_tools
from bot.llm.embeddings import chosen_embedder
from bot.locales import say
from bot.sources import missing_program


class DocumentsFeature(Feature):
    settings = (DOCS_ROLE,)

    def __init__(self, core: Core) -> None:
        db = core.store.db
        self.documents = Library(core.store)
        self.embedder = chosen_embedder(core.settings, core.health)
        self.sources = SourceStore(db)
        search = DocumentSearch(db, self.documents, self.embedder)
        self.tools, self.records = document_tools(db, self.documents, search), [self.documents]
        self.library = ProvidedLibrary(self.documents, search)
        first_look = FirstLook(self.documents, search, self.tools[0], core.settings.model == "local")
        self.hooks, self.search = DocumentHooks(self.documents, first_look), search

    async def faults(self) -> list[str]:
        missing = {missing_program(one.address) for one in (await self.sources.all()).values()}
        return [say("en", "sync.no_program", program=program) for program in sorted(filter(None, missing))]

    async def close(self) -> None:
        if self.embedder:
            await self.embedder.close()
