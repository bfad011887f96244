"""All that documents add."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.documents.hooks import DocumentHooks
from bot.features.documents.search import DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.tools import document_tools
from bot.llm.embeddings import chosen_embedder
from bot.store.settings import Setting

DOCS_ROLE = Setting("docs_role", "role")


class DocumentsFeature(Feature):
    settings = (DOCS_ROLE,)

    def __init__(self, core: Core) -> None:
        db = core.store.db
        self.library, self.embedder = Library(db, core.store.servers), chosen_embedder(core.settings)
        search = DocumentSearch(db, self.library, self.embedder)
        self.tools, self.records = document_tools(db, self.library, search), [self.library]
        self.hooks = DocumentHooks(self.library, search)

    async def close(self) -> None:
        if self.embedder:
            await self.embedder.close()
