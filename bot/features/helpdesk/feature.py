"""All that help channels add."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.helpdesk.store import HelpChannels


class HelpdeskFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.channels = HelpChannels(core.store.db)
        self.records = [self.channels]
