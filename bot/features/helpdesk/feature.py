"""All that the help desk adds."""

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.helpdesk.outcomes import Outcomes
from bot.features.helpdesk.store import HelpChannels


class HelpdeskFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.channels, self.outcomes = HelpChannels(core.store.db), Outcomes(core.store.db)
        self.records = [self.channels, self.outcomes]
