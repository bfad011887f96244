"""All that searching and reading channels adds."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.channels.index import MessageIndex
from bot.features.channels.tools import channel_tools


class ChannelsFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.index = MessageIndex(core.store.db)
        self.tools, self.records = channel_tools(None, None), [self.index]
