"""All that searching and reading channels adds."""

from collections.abc import Collection

from bot.agent.caller import Caller
from bot.agent.core import Core
from bot.agent.hooks import Hooks
from bot.features.base import Feature
from bot.features.channels.index import MessageIndex
from bot.features.channels.tools import channel_tools


class OneSearch(Hooks):
    """A search of the server covers this channel too, so a request needs only one of the two."""

    def spare_tools(self, caller: Caller) -> Collection[str]:
        viewer = caller.viewer
        return ("search_history",) if viewer.may_use(viewer.subjects()["search_server"]) else ()


class ChannelsFeature(Feature):
    hooks = OneSearch()

    def __init__(self, core: Core) -> None:
        self.index = MessageIndex(core.store.db)
        self.tools, self.records = channel_tools(None, None), [self.index]
