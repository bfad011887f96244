"""What documents add on Discord."""

from bot.background import Chore
from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.documents.commands import DocumentCommands
from bot.features.documents.feature import DocumentsFeature
from bot.features.documents.indexing import Indexer
from bot.features.documents.saved.commands import AnswerCommands
from bot.features.documents.sources import SourcesButton


def build(feature: DocumentsFeature, discord: DiscordCore) -> DiscordPart:
    store, library, embedder = discord.core.store, feature.documents, feature.embedder
    return DiscordPart(
        [
            DocumentCommands(library, store.servers, store.audit),
            AnswerCommands(library, store.audit),
            SourcesButton(store),
        ],
        chores=[Chore(Indexer(store.db, library, embedder, feature.search.load_new_vectors).keep_up)]
        if embedder
        else [],
    )
