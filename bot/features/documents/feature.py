"""All that documents add."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.background import Chore
from bot.features.base import Feature
from bot.features.documents.search import DocumentSearch
from bot.features.documents.store import Library
from bot.features.documents.tools import DocumentHooks, document_tools
from bot.llm.embeddings import chosen_embedder

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    db, embedder = core.store.db, chosen_embedder(core.settings)
    library = Library(db, core.store.servers)
    search = DocumentSearch(db, library, embedder)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.documents.commands import DocumentCommands
        from bot.features.documents.indexing import Indexer
        from bot.features.documents.sources import SourcesButton

        return DiscordPart(
            [DocumentCommands(library, core.store.servers, core.store.audit), SourcesButton(db)],
            chores=[Chore(Indexer(db, library, embedder).keep_up)] if embedder else [],
        )

    return Feature(
        document_tools(db, library, search),
        [library],
        DocumentHooks(library, search),
        on_discord,
        close=embedder.close if embedder else None,
    )
