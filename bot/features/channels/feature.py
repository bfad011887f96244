"""All that searching and reading channels adds."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.background import Chore
from bot.features.base import Feature
from bot.features.channels.index import MessageIndex
from bot.features.channels.ranking import Ranking
from bot.features.channels.tools import ChannelTools, Connected

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart

INDEX_EVERY_S = 5


def build(core: Core) -> Feature:
    store, tools = core.store, ChannelTools()
    index = MessageIndex(store.db)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.channels.links import MessageLinks
        from bot.features.channels.readable import ReadableChannels
        from bot.features.channels.recap import Recap
        from bot.features.channels.search import MessageSearch

        readable, fetcher = ReadableChannels(discord.client, store.erase), discord.recorder.fetcher
        tools.connected = Connected(
            MessageSearch(store.history, index, Ranking(store.db), readable, fetcher),
            Recap(store.history, readable, fetcher),
            MessageLinks(store.history, store.replies, readable, fetcher),
        )
        return DiscordPart(chores=[Chore(index.catch_up, INDEX_EVERY_S)])

    return Feature(tools.tools, [index], tools, on_discord)
