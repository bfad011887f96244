"""What searching and reading channels adds on Discord, where each message can be verified."""

from bot.background import Chore
from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.channels.feature import ChannelsFeature
from bot.features.channels.hooks import ChannelHooks
from bot.features.channels.readable import ReadableChannels
from bot.features.channels.recap import Recap
from bot.features.channels.search import MessageSearch
from bot.features.channels.tools import channel_tools

INDEX_EVERY_S = 5


def build(feature: ChannelsFeature, discord: DiscordCore) -> DiscordPart:
    store, verifier = discord.core.store, discord.verifier
    readable = ReadableChannels(discord.client, store.erase)
    search = MessageSearch(store.db, store.history, feature.index, readable, verifier)
    return DiscordPart(
        chores=[Chore(feature.index.catch_up, INDEX_EVERY_S)],
        tools=channel_tools(search, Recap(store.history, readable, verifier)),
        hooks=ChannelHooks(store.replies, readable, verifier),
    )
