"""All that the staff directory adds."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.directory.hooks import DirectoryHooks
from bot.features.directory.store import Directory
from bot.features.directory.tools import directory_tools

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    directory = Directory(core.store.db)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.directory.commands import DirectoryCommands

        return DiscordPart([DirectoryCommands(directory)])

    return Feature(
        directory_tools(directory), [directory, directory.links], DirectoryHooks(directory), on_discord
    )
