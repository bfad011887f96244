"""All that the search of channels adds."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.channels.tools import ChannelSearch, history_tool

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    search = ChannelSearch(core.store.history)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart

        search.still_there = discord.recorder.still_there
        return DiscordPart()

    return Feature([history_tool(search)], on_discord=on_discord)
