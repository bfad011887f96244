"""What documents add on Discord."""

from bot.background import Chore
from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.documents.commands import DocumentCommands
from bot.features.documents.feature import DocumentsFeature
from bot.features.documents.indexing import Indexer
from bot.features.documents.saved.commands import AnswerCommands
from bot.features.documents.sources_button import SourcesButton
from bot.features.documents.syncing.commands import SyncCommand
from bot.features.documents.syncing.schedule import Schedule


def build(feature: DocumentsFeature, discord: DiscordCore) -> DiscordPart:
    store, library, embedder = discord.core.store, feature.documents, feature.embedder
    schedule = Schedule(discord.core.settings, store, library, discord.core.health)
    chores = [Chore(schedule.keep_up)]
    if embedder:
        chores.append(Chore(Indexer(store.db, library, embedder, feature.search.load_new_vectors).keep_up))
    commands = [
        DocumentCommands(library, store.servers, feature.sources),
        AnswerCommands(library),
        SyncCommand(library, feature.sources, schedule),
        SourcesButton(store),
    ]
    return DiscordPart(commands, chores=chores)
