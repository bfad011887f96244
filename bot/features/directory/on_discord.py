"""What the staff directory adds on Discord."""

from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.directory.commands import DirectoryCommands
from bot.features.directory.feature import DirectoryFeature


def build(feature: DirectoryFeature, discord: DiscordCore) -> DiscordPart:
    return DiscordPart([DirectoryCommands(feature.directory, discord.core.store.servers)])
